package store

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"slices"
	"time"

	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/records"
	"github.com/framepipe/framepipe/internal/records/index"
	"github.com/framepipe/framepipe/internal/records/journal"
	"github.com/framepipe/framepipe/internal/records/plan"
	"github.com/framepipe/framepipe/internal/storage"
)

// Outcome is everything that is recorded about an input.
type Outcome struct {
	records.Record
	// Manifest is nil if the input has no manifest lines.
	Manifest iter.Seq[records.Frame]
	// Attempt has claimed the paths. It is nil for an input that could not be started.
	Attempt *Attempt
	// Staged means that its files wait under the names that storage.Staged gives for the attempt's mark.
	Staged bool
	// Samples counts those of each shard that the input has to itself.
	Samples map[string]int

	// line is the Record as it is stored.
	line []byte
}

// commit is an atomic change to the records. The changes of many inputs are joined into one, since each
// commit costs a sync or an upload, and a rewrite of the records if it replaces output.
type commit struct {
	outcomes []*Outcome
	shards   []*Shard
	losses   []entryLoss
	// undo has the entries to drop from the undo log once the commit is made.
	undo []*journal.Undo
	// done has a function for each change that was joined.
	done []func(error)
}

// entryLoss is a loss for the index entry with an ID. It does not apply to a later record of the same input.
type entryLoss struct {
	key  records.Key
	id   int64
	loss plan.Loss
}

func (c *commit) join(later commit) {
	c.outcomes = append(c.outcomes, later.outcomes...)
	c.shards = append(c.shards, later.shards...)
	c.losses = append(c.losses, later.losses...)
	c.undo = append(c.undo, later.undo...)
	c.done = append(c.done, later.done...)
}

// after returns the changes that were joined since a copy was taken.
func (c *commit) after(copied commit) commit {
	return commit{
		slices.Clone(c.outcomes[len(copied.outcomes):]), slices.Clone(c.shards[len(copied.shards):]),
		slices.Clone(c.losses[len(copied.losses):]), slices.Clone(c.undo[len(copied.undo):]), slices.Clone(c.done[len(copied.done):]),
	}
}

// isInput asks the latest attempt, since each one knows the inputs of the whole job.
func (c *commit) isInput(path string) bool {
	for _, o := range slices.Backward(c.outcomes) {
		if o.Attempt != nil {
			return o.Attempt.IsInput(path)
		}
	}
	return false
}

// isDue reports whether to flush now. The pauses keep flushing to about a twentieth of the run's time. Old output
// takes up space beside its replacement, so they are shorter once a sixteenth of the recorded inputs wait.
func (s *Store) isDue() bool {
	// Each upload of the undo log has the entries of all pending changes.
	const maxRemoteChanges = 256
	const minPause, minRemotePause = 250 * time.Millisecond, 2 * time.Second
	s.mu.Lock()
	defer s.mu.Unlock()
	changes, losses, remote := len(s.pending.done), len(s.pending.losses), storage.IsRemote(s.Folder.Output)
	switch pause := time.Since(s.flushed); {
	case changes == 0:
		return false
	case s.Folder.Output == "" && losses == 0:
		return true
	case losses > s.Index.Len()/16, remote && changes > maxRemoteChanges:
		return pause >= 4*s.flushTook
	case remote:
		return pause >= max(minRemotePause, 20*s.flushTook)
	default:
		return pause >= max(minPause, 20*s.flushTook)
	}
}

// Commit atomically records some inputs whose files are complete, with the shards that they share. That may
// happen later, but done is called before Close returns. An error is the folder's fault, not the inputs'.
func (s *Store) Commit(ctx context.Context, outcomes []*Outcome, shards []*Shard, done func(error)) (err error) {
	c := commit{shards: shards, done: []func(error){done}}
	for _, shard := range shards {
		c.undo = append(c.undo, shard.undo)
	}
	for _, o := range outcomes {
		o.Version = records.Version
		s.addSizes(ctx, o, shards)
		if o.line, err = json.Marshal(&o.Record); err != nil {
			done(err)
			return err
		}
		own := s.Index.Get(o.Key)
		if o.HasOutput() || own.Hash != records.LineHash(o.line) { // An input that fails as it did before needs no new line.
			c.outcomes = append(c.outcomes, o)
		}
		if own.HasOutput {
			c.losses = append(c.losses, entryLoss{o.Key, own.ID, plan.Loss{All: true}})
		}
		if a := o.Attempt; a != nil {
			c.losses = append(c.losses, a.lossesOfOthers()...)
			if a.uploads != nil {
				c.undo = append(c.undo, a.uploads.undo)
			}
		}
	}
	s.locked(func() { s.pending.join(c) })
	if c.losses == nil && s.Folder.Output != "" {
		return nil
	}
	return s.FlushIfDue(ctx)
}

// addSizes fills in the sizes of an outcome's arrays and shards.
func (s *Store) addSizes(ctx context.Context, o *Outcome, shards []*Shard) {
	for _, files := range o.Files {
		if last := files.Last(); !output.IsArrayFile(last) && !records.IsTar(last) {
			continue
		}
		for recorded := range records.Expand([]records.Series{files}) {
			path := s.Folder.Resolve(recorded)
			info, err := storage.Stat(ctx, path)
			if o.Staged && !storage.IsRemote(path) {
				if staged, missing := storage.Stat(ctx, storage.Staged(path, o.Attempt.Mark)); missing == nil {
					info, err = staged, nil
				}
			}
			if err == nil {
				o.Sizes = append(o.Sizes, records.SizedFile{Path: records.Text(recorded), Size: info.Size, Samples: o.Samples[recorded]})
			}
		}
	}
	for _, shard := range shards {
		if slices.Contains(o.Shards, shard.Path) {
			o.Sizes = append(o.Sizes, shard.SizedFile)
		}
	}
}

// FlushIfDue makes the pending commit if it has waited long enough. It also reports a lost lock.
func (s *Store) FlushIfDue(ctx context.Context) error {
	if err := s.Folder.CheckLock(); err != nil || !s.isDue() {
		return err
	}
	return s.flush(ctx, false)
}

// Flush makes the pending commit, and leaves each input with one line.
func (s *Store) Flush(ctx context.Context) error { return s.flush(ctx, true) }

// flush makes the pending commit. If that fails it stays pending, because stopping the batch may free space for it.
func (s *Store) flush(ctx context.Context, all bool) (err error) {
	var made commit
	defer func() { made.end(nil) }()
	s.writing.Lock()
	defer s.writing.Unlock()
	if err := s.Folder.CheckLock(); err != nil || !all && !s.isDue() {
		return err
	}
	var c commit
	s.locked(func() { c = s.pending })
	// Complete output is recorded even when the run is being stopped.
	ctx, started := context.WithoutCancel(ctx), time.Now()
	var dropped Totals
	if len(c.losses) > 0 || c.isStaged() {
		dropped, err = s.replace(ctx, &c, c.isInput)
	} else if len(c.outcomes) > 0 {
		err = s.append(ctx, &c)
	}
	if err != nil {
		return err
	}
	made = c
	err = s.Folder.DropUndo(ctx, c.undo...)
	if err == nil && all {
		err = s.dropSuperseded(ctx)
	}
	s.locked(func() {
		s.totals = Totals{s.totals.Replaced + dropped.Replaced, s.totals.Removed + dropped.Removed}
		s.pending, s.flushed, s.flushTook = s.pending.after(c), time.Now(), time.Since(started)
	})
	return err
}

func (c *commit) end(err error) {
	for _, done := range c.done {
		done(err)
	}
}

func (c *commit) isStaged() bool {
	return slices.ContainsFunc(c.outcomes, func(o *Outcome) bool { return o.Staged }) ||
		slices.ContainsFunc(c.shards, func(s *Shard) bool { return s.staged })
}

func (c *commit) writeManifest(to io.Writer) (err error) {
	for _, o := range c.outcomes {
		if err == nil && o.Manifest != nil {
			err = o.WriteManifest(to, o.Manifest)
		}
	}
	return err
}

func (c *commit) writeInputs(to io.Writer) error {
	for _, o := range c.outcomes {
		if _, err := fmt.Fprintf(to, "%s\n", o.line); err != nil {
			return err
		}
	}
	return nil
}

// updateIndex takes in a change that has been stored. See index.Index.Apply.
func (s *Store) updateIndex(old []*records.Record, changed map[records.Key]*records.Record, added *commit) {
	lines := make([]index.Line, len(added.outcomes))
	for i, o := range added.outcomes {
		lines[i] = index.Line{Record: &o.Record, JSON: o.line}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.Index.Apply(old, changed, lines, s.Folder.Task)
	clear(s.spare)
	for _, shard := range added.shards {
		delete(s.reserved, string(shard.Path))
	}
}

// append makes a commit that replaces nothing. It needs the writing lock.
func (s *Store) append(ctx context.Context, c *commit) error {
	var written []string
	var manifest func(io.Writer) error
	for _, o := range c.outcomes {
		if o.HasOutput() {
			written = append(append(written, s.Folder.Root), journal.FoldersOutside(o.Files)...)
		}
		if o.Manifest != nil {
			manifest = c.writeManifest
		}
	}
	for _, shard := range c.shards {
		written = append(written, journal.FolderOf(s.Folder.Resolve(string(shard.Path))))
	}
	if err := s.Folder.Append(ctx, slices.Compact(written), manifest, c.writeInputs); err != nil {
		return err
	}
	s.updateIndex(nil, nil, c)
	return nil
}

// dropSuperseded leaves each of the task's inputs with one line. It needs the writing lock.
func (s *Store) dropSuperseded(ctx context.Context) error {
	return s.Index.DropSuperseded(s.Folder.Task, func(holder records.Task, keys map[records.Key]bool) error {
		kept := map[records.Key]bool{}
		edit := func(line []byte) ([]byte, error) {
			r, err := records.Parse(line)
			if err != nil || !keys[r.Key] {
				return line, err
			}
			// Another task may have changed the line of an input in a shard, but a superseded line names no shard.
			if e := s.Index.Get(r.Key); kept[r.Key] || e.Holder != holder || e.Hash != records.LineHash(line) && r.Shards == nil {
				return nil, nil
			}
			kept[r.Key] = true
			return line, nil
		}
		return s.Folder.Editing(ctx, []records.Task{holder}, func() error { return s.Folder.Rewrite(ctx, holder.InputsFile(), edit) })
	})
}
