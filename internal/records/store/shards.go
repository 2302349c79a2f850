package store

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"

	"github.com/framepipe/framepipe/internal/output/shard"
	"github.com/framepipe/framepipe/internal/output/template"
	"github.com/framepipe/framepipe/internal/records"
	"github.com/framepipe/framepipe/internal/records/index"
	"github.com/framepipe/framepipe/internal/records/journal"
	"github.com/framepipe/framepipe/internal/records/plan"
	"github.com/framepipe/framepipe/internal/storage"
)

// Shard is a new shard that inputs share.
type Shard struct {
	records.SizedFile
	// PassedOver are the unrecorded files whose numbers it could not have.
	PassedOver []string

	location *template.Template
	// staged is set if it replaces earlier output, and so waits under a hidden name.
	staged bool
	undo   *journal.Undo
}

// NewShard gives a shard the task's lowest number that is free or holds only stale inputs. A redo therefore
// numbers its shards as a first run does, no matter when the old ones are removed.
//
// It passes over an unrecorded file. A run that keeps no records cannot tell such a file from its own earlier
// shards, and would duplicate their samples. There the file is an error, or is replaced with force.
func (s *Store) NewShard(ctx context.Context, location *template.Template, force bool) (*Shard, error) {
	shard := &Shard{location: location}
	inTheWay := func(path string) (passOver bool, err error) {
		if s.Folder.Output == "" {
			return false, plan.MayOverwrite(path, plan.Unrecorded, "", false, force)
		}
		shard.PassedOver = append(shard.PassedOver, path)
		return true, nil
	}
	err := s.findNumber(ctx, location, inTheWay, func(path string, use index.ShardUse) bool {
		if use.Stale < use.Inputs {
			return false
		}
		shard.Path, shard.staged, s.reserved[path] = records.Text(path), use.Inputs > 0 || s.spare[path], true
		return true
	})
	return shard, err
}

// spareShard returns a path for the rest of an old shard whose number a new one takes. A later new shard may take that path too.
func (s *Store) spareShard(ctx context.Context, location *template.Template) (spare records.Text, err error) {
	passOver := func(string) (bool, error) { return true, nil }
	err = s.findNumber(ctx, location, passOver, func(path string, use index.ShardUse) bool {
		if use.Inputs > 0 || s.spare[path] {
			return false
		}
		spare, s.spare[path] = records.Text(path), true
		return true
	})
	return spare, err
}

// findNumber offers the task's shard numbers to take until it accepts one. inTheWay decides about
// an unrecorded file. Both are called under mu.
func (s *Store) findNumber(ctx context.Context, location *template.Template, inTheWay func(path string) (passOver bool, err error), take func(path string, use index.ShardUse) bool) (err error) {
	f := s.Folder
	for number, found := int64(f.Task.Index), false; !found && err == nil; number += int64(f.Task.Count) {
		path := records.Relative(f.Output, location.ShardPath(number))
		isKnown := func() bool { return s.reserved[path] || s.spare[path] || s.Index.Shard(path).Inputs > 0 }
		var known, there bool
		s.locked(func() { known = isKnown() })
		if !known {
			there, err = fileExists(ctx, f.Resolve(path))
		}
		s.locked(func() {
			if there && !isKnown() {
				s.reserved[path], err = inTheWay(f.Resolve(path))
			}
			found = err == nil && !s.reserved[path] && take(path, s.Index.Shard(path))
		})
	}
	return err
}

func (s *Store) newShardMark() string { return s.Folder.Task.Mark() + "new-" }
func (s *Store) rewriteMark() string  { return s.Folder.Task.Mark() + "edit-" }

// WriteShard writes a new shard, which is then to be committed with the outcomes of the inputs in it.
func (s *Store) WriteShard(ctx context.Context, shard *Shard, outcomes []*Outcome, write func(io.Writer) error) error {
	f := s.Folder
	shard.staged = shard.staged || slices.ContainsFunc(outcomes, func(o *Outcome) bool { return len(o.Attempt.replaced) > 0 })
	shard.undo = &journal.Undo{Remove: []records.Text{shard.Path}}
	if shard.staged {
		shard.undo.Remove[0] = records.Text(storage.Staged(string(shard.Path), s.newShardMark()))
	} else {
		for _, o := range outcomes {
			shard.undo.Inputs = append(shard.undo.Inputs, o.Key)
		}
	}
	err := f.LogUndo(ctx, shard.undo, func() {})
	if err == nil {
		shard.Size, err = f.WriteFile(ctx, f.Resolve(string(shard.undo.Remove[0])), false, write)
	}
	return storage.CannotWrite(f.Resolve(string(shard.Path)), err)
}

// RemoveShards removes new shards that will not be committed.
func (s *Store) RemoveShards(ctx context.Context, shards []*Shard) {
	for _, shard := range shards {
		if shard.undo != nil {
			_ = s.Folder.Remove(context.WithoutCancel(ctx), s.Folder.Resolve(string(shard.undo.Remove[0])))
		}
	}
}

// intactLength returns how much of an old shard can be kept, and whether it is damaged.
func (s *Store) intactLength(ctx context.Context, path records.Text, member *records.Record) (length int64, damaged bool, err error) {
	name := s.Folder.Resolve(string(path))
	info, err := storage.Stat(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, true, nil
	} else if err != nil {
		return 0, true, err
	}
	i := slices.IndexFunc(member.Sizes, func(file records.SizedFile) bool { return file.Path == path })
	if i >= 0 && member.Sizes[i].Size == info.Size || i < 0 && records.EndsLikeTar(ctx, name, info.Size) {
		return info.Size, false, nil
	}
	file, err := storage.Open(ctx, name)
	if err != nil {
		return 0, true, err
	}
	defer func() { _ = file.Close() }()
	return shard.WholeLength(file), true, nil
}

// rewriteShard stages a copy of an old shard with only the staying inputs. Of a damaged shard it keeps the complete samples.
func (s *Store) rewriteShard(ctx context.Context, from, to records.Text, change *plan.ShardChange) error {
	f := s.Folder
	length, damaged, err := s.intactLength(ctx, from, change.Staying[0])
	if err != nil {
		return err
	}
	var samples int
	size, err := f.WriteFile(ctx, f.Resolve(storage.Staged(string(to), s.rewriteMark())), false, func(rest io.Writer) error {
		if length == 0 { // The old shard may be gone.
			_, err := rest.Write(shard.Trailer())
			return err
		}
		old, err := storage.Open(ctx, f.Resolve(string(from)))
		if err != nil {
			return err
		}
		defer func() { _ = old.Close() }()
		samples, err = shard.Without(rest, io.LimitReader(old, length), func(name string) bool { return change.Leaving[name] })
		return err
	})
	change.Rewritten(from, records.SizedFile{Path: to, Size: size, Samples: samples}, damaged)
	return storage.CannotWrite(f.Resolve(string(from)), err)
}
