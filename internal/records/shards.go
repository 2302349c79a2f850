package records

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/output/shard"
	"github.com/framepipe/framepipe/internal/storage"
)

// Shard is a new one that inputs share.
type Shard struct {
	SizedFile
	// PassedOver are the files in no record whose numbers it could not have.
	PassedOver []string
	location   *output.Template
	// staged is set for one that waits under a hidden name, as it replaces earlier output.
	staged bool
	note   *note
}

// NewShard gives a shard the lowest number that no other task will take, and that is free or has only stale
// inputs. So a redo numbers its shards as a first run does, whenever the old ones go.
//
// It passes over a file that is in no record. A run that keeps no records cannot tell its own earlier
// shards from those, and would double their samples, so there such a file is an error, or with force is replaced.
func (b *Book) NewShard(ctx context.Context, location *output.Template, force bool) (*Shard, error) {
	s := &Shard{location: location}
	inTheWay := func(path string) (passOver bool, err error) {
		if b.output == "" {
			return false, mayWriteOver(path, user, "", false, force)
		}
		s.PassedOver = append(s.PassedOver, path)
		return true, nil
	}
	err := b.findNumber(ctx, location, inTheWay, func(path string, use shardUse) bool {
		if use.stale < use.inputs {
			return false
		}
		s.Path, s.staged, b.reserved[path] = Text(path), use.inputs > 0 || b.spare[path], true
		return true
	})
	return s, err
}

// spareShard returns a path for what is left of an old shard whose number a new one takes. A later new one may take that too.
func (b *Book) spareShard(ctx context.Context, location *output.Template) (spare Text, err error) {
	passOver := func(string) (bool, error) { return true, nil }
	err = b.findNumber(ctx, location, passOver, func(path string, use shardUse) bool {
		if use.inputs > 0 || b.spare[path] {
			return false
		}
		spare, b.spare[path] = Text(path), true
		return true
	})
	return spare, err
}

// findNumber offers the task's numbers in turn, under the lock, until one is taken. InTheWay decides on a file that is in no record.
func (b *Book) findNumber(ctx context.Context, location *output.Template, inTheWay func(path string) (passOver bool, err error), take func(path string, use shardUse) bool) (err error) {
	for number, found := int64(b.task.Index), false; !found && err == nil; number += int64(b.task.Count) {
		path := Relative(b.output, location.ShardPath(number))
		isOurs := func() bool { return b.reserved[path] || b.spare[path] || b.index.shards[path].inputs > 0 }
		var ours, there bool
		b.locked(func() { ours = isOurs() })
		if !ours {
			there, err = isTaken(ctx, b.Resolve(path))
		}
		b.locked(func() {
			if there && !isOurs() {
				b.reserved[path], err = inTheWay(b.Resolve(path))
			}
			found = err == nil && !b.reserved[path] && take(path, b.index.shards[path])
		})
	}
	return err
}

func isTaken(ctx context.Context, path string) (bool, error) {
	if storage.IsRemote(path) {
		return exists(ctx, path)
	}
	_, err := os.Lstat(path)
	return err == nil, nil
}

func (b *Book) newShardMark() string { return b.Mark() + "new-" }
func (b *Book) rewriteMark() string  { return b.Mark() + "edit-" }

// WriteShard writes a new shard, which is to be committed with the outcomes of the inputs in it.
func (b *Book) WriteShard(ctx context.Context, s *Shard, outcomes []*Outcome, write func(io.Writer) error) error {
	s.staged = s.staged || slices.ContainsFunc(outcomes, func(o *Outcome) bool { return len(o.Attempt.replaced) > 0 })
	s.note = &note{Remove: []Text{s.Path}}
	if s.staged {
		s.note.Remove[0] = Text(storage.Staged(string(s.Path), b.newShardMark()))
	} else {
		for _, o := range outcomes {
			s.note.Inputs = append(s.note.Inputs, o.Key)
		}
	}
	err := b.addNote(ctx, s.note)
	if err == nil {
		s.Size, err = b.writeFile(ctx, string(s.note.Remove[0]), write)
	}
	return storage.CannotWrite(b.Resolve(string(s.Path)), err)
}

// RemoveShards is for new ones that will not be committed.
func (b *Book) RemoveShards(ctx context.Context, shards []*Shard) {
	for _, s := range shards {
		if s.note != nil {
			_ = b.remove(ctx, b.Resolve(string(s.note.Remove[0])))
		}
	}
}

func (b *Book) writeFile(ctx context.Context, recorded string, write func(io.Writer) error) (size int64, err error) {
	draft, err := storage.Create(ctx, b.Resolve(recorded), b.Mark())
	if err != nil {
		return 0, err
	}
	defer draft.Abort()
	counted := &countingWriter{Writer: draft}
	if err := write(counted); err != nil {
		return 0, err
	} else if err := b.checkHeld(); err != nil {
		return 0, err
	}
	return counted.size, draft.Commit()
}

// wholeLength returns how much of an old shard can be kept, and whether that is all of it.
func (b *Book) wholeLength(ctx context.Context, path Text, member *Record) (length int64, whole bool, err error) {
	file := b.Resolve(string(path))
	info, err := storage.Stat(ctx, file)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, false, nil
	} else if err != nil {
		return 0, false, err
	}
	i := slices.IndexFunc(member.Sizes, func(s SizedFile) bool { return s.Path == path })
	if i >= 0 && member.Sizes[i].Size == info.Size || i < 0 && endsAsATar(ctx, file, info.Size) {
		return info.Size, true, nil
	}
	damaged, err := storage.Open(ctx, file)
	if err != nil {
		return 0, false, err
	}
	defer func() { _ = damaged.Close() }()
	return shard.WholeLength(damaged), false, nil
}

// stageRest stages, for a path, the samples of those who stay in an old shard. Of a damaged one it
// keeps the whole samples, and their inputs are no longer done.
func (b *Book) stageRest(ctx context.Context, from, to Text, change *shardChange) error {
	length, whole, err := b.wholeLength(ctx, from, change.staying[0])
	if err != nil {
		return err
	}
	size, err := b.writeFile(ctx, storage.Staged(string(to), b.rewriteMark()), func(rest io.Writer) error {
		if length == 0 {
			_, err := rest.Write(shard.Trailer())
			return err
		}
		old, err := storage.Open(ctx, b.Resolve(string(from)))
		if err != nil {
			return err
		}
		defer func() { _ = old.Close() }()
		_, err = shard.Without(rest, io.LimitReader(old, length), func(name string) bool { return change.leaving[name] })
		return err
	})
	for _, r := range change.staying {
		if r.moveShard(from, SizedFile{to, size}); !whole {
			r.Status = Pending
		}
	}
	return storage.CannotWrite(b.Resolve(string(from)), err)
}
