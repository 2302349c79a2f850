package store

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"path/filepath"
	"slices"
	"strings"
	"time"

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
}

// commit is an atomic change to the records.
type commit struct {
	outcomes []*Outcome
	shards   []*Shard
	losses   []entryLoss
	// undo has the entries to drop from the undo log once the commit is made.
	undo []*journal.Undo
	done func(error)
}

// entryLoss is a loss for the index entry with an ID. It does not apply to a later record of the same input.
type entryLoss struct {
	key  records.Key
	id   int64
	loss plan.Loss
}

// pending is the commits that are not yet made. They are made in groups, since each group costs a sync
// or an upload, and a rewrite of the records if it replaces output.
type pending struct {
	commits []*commit
	// losses counts those of the commits.
	losses int
	// The last group ended at a time, and took so long.
	ended time.Time
	took  time.Duration
}

func (p *pending) add(c *commit) {
	p.commits, p.losses = append(p.commits, c), p.losses+len(c.losses)
}

// isInput asks the latest attempt, since each one knows the inputs of the whole job.
func (p *pending) isInput(path string) bool {
	for _, c := range slices.Backward(p.commits) {
		if c.outcomes != nil && c.outcomes[0].Attempt != nil {
			return c.outcomes[0].Attempt.IsInput(path)
		}
	}
	return false
}

// isDue reports whether to flush now. The pauses keep flushing to about a twentieth of the run's time. Old output
// takes up space beside its replacement, so they are shorter once a sixteenth of the recorded inputs wait.
func (s *Store) isDue() bool {
	// Each upload of the undo log has the entries of all pending commits.
	const maxRemoteCommits = 256
	const minPause, minRemotePause = 250 * time.Millisecond, 2 * time.Second
	s.mu.Lock()
	defer s.mu.Unlock()
	p, remote := &s.pending, storage.IsRemote(s.Folder.Output)
	switch pause := time.Since(p.ended); {
	case len(p.commits) == 0:
		return false
	case s.Folder.Output == "" && p.losses == 0:
		return true
	case p.losses > s.Index.Len()/16, remote && len(p.commits) > maxRemoteCommits:
		return pause >= 4*p.took
	case remote:
		return pause >= max(minRemotePause, 20*p.took)
	default:
		return pause >= max(minPause, 20*p.took)
	}
}

// Commit atomically records some inputs whose files are complete, with the shards that they share. That may
// happen later, but done is called before Close returns. An error is the folder's fault, not the inputs'.
func (s *Store) Commit(ctx context.Context, outcomes []*Outcome, shards []*Shard, done func(error)) error {
	c := &commit{outcomes: outcomes, shards: shards, done: done}
	for _, shard := range shards {
		c.undo = append(c.undo, shard.undo)
	}
	for _, o := range outcomes {
		o.Version = records.Version
		s.addSizes(ctx, o, shards)
		if own := s.Index.Get(o.Key); own.HasOutput {
			c.losses = append(c.losses, entryLoss{o.Key, own.ID, plan.Loss{All: true}})
		}
		if a := o.Attempt; a != nil {
			c.losses = append(c.losses, a.lossesOfOthers()...)
			if a.uploads != nil {
				c.undo = append(c.undo, a.uploads.undo)
			}
		}
	}
	s.locked(func() { s.pending.add(c) })
	if c.losses == nil && s.Folder.Output != "" {
		return nil
	}
	return s.FlushIfDue(ctx)
}

// addSizes fills in the sizes of an outcome's arrays and shards.
func (s *Store) addSizes(ctx context.Context, o *Outcome, shards []*Shard) {
	for _, files := range o.Files {
		if extension := strings.ToLower(filepath.Ext(files.Last())); extension != ".npy" && extension != ".tar" {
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
				o.Sizes = append(o.Sizes, records.SizedFile{Path: records.Text(recorded), Size: info.Size})
			}
		}
	}
	for _, shard := range shards {
		if slices.Contains(o.Shards, shard.Path) {
			o.Sizes = append(o.Sizes, shard.SizedFile)
		}
	}
}

// FlushIfDue makes the pending commits if they have waited long enough. It also reports a lost lock.
func (s *Store) FlushIfDue(ctx context.Context) error {
	if err := s.Folder.CheckLock(); err != nil || !s.isDue() {
		return err
	}
	return s.flush(ctx, false)
}

// Flush makes the pending commits, and leaves each input with one line.
func (s *Store) Flush(ctx context.Context) error { return s.flush(ctx, true) }

// flush makes the pending commits. If it fails they stay pending, because stopping the batch may free space for them.
func (s *Store) flush(ctx context.Context, all bool) (err error) {
	var made []*commit
	defer func() {
		for _, c := range made {
			c.done(nil)
		}
	}()
	s.writing.Lock()
	defer s.writing.Unlock()
	if err := s.Folder.CheckLock(); err != nil || !all && !s.isDue() {
		return err
	}
	var group pending
	s.locked(func() { group = s.pending })
	// Complete output is recorded even when the run is being stopped.
	ctx, started := context.WithoutCancel(ctx), time.Now()
	if group.losses > 0 || slices.ContainsFunc(group.commits, (*commit).isStaged) {
		var totals Totals
		totals, err = s.replace(ctx, group.commits, group.isInput)
		s.locked(func() { s.totals = Totals{s.totals.Replaced + totals.Replaced, s.totals.Removed + totals.Removed} })
	} else {
		err = s.append(ctx, group.commits)
	}
	if err != nil {
		return err
	}
	made = group.commits
	var undo []*journal.Undo
	for _, c := range made {
		undo = append(undo, c.undo...)
	}
	err = s.Folder.DropUndo(ctx, undo...)
	if err == nil && all {
		err = s.dropSuperseded(ctx)
	}
	s.locked(func() {
		s.pending.commits, s.pending.losses = slices.Clone(s.pending.commits[len(made):]), s.pending.losses-group.losses
		s.pending.ended, s.pending.took = time.Now(), time.Since(started)
	})
	return err
}

func (c *commit) isStaged() bool {
	return slices.ContainsFunc(c.outcomes, func(o *Outcome) bool { return o.Staged }) || slices.ContainsFunc(c.shards, func(s *Shard) bool { return s.staged })
}

// additions are the new records of some commits, with a line for each outcome.
type additions struct {
	outcomes []*Outcome
	lines    []index.Line
	shards   []*Shard
}

func (s *Store) additionsOf(commits []*commit) (*additions, error) {
	all := &additions{}
	for _, c := range commits {
		all.shards = append(all.shards, c.shards...)
		for _, o := range c.outcomes {
			line, err := json.Marshal(&o.Record)
			if err != nil {
				return nil, err
			}
			// An input that fails as it did before needs no new line.
			if o.HasOutput() || s.Index.Get(o.Key).Hash != records.LineHash(line) {
				all.outcomes, all.lines = append(all.outcomes, o), append(all.lines, index.Line{Record: &o.Record, JSON: line})
			}
		}
	}
	return all, nil
}

func (a *additions) writeManifest(to io.Writer) (err error) {
	for _, o := range a.outcomes {
		if err == nil && o.Manifest != nil {
			err = o.WriteManifest(to, o.Manifest)
		}
	}
	return err
}

func (a *additions) writeInputs(to io.Writer) error {
	for _, line := range a.lines {
		if _, err := fmt.Fprintf(to, "%s\n", line.JSON); err != nil {
			return err
		}
	}
	return nil
}

// updateIndex takes in a change that has been stored. See index.Index.Apply.
func (s *Store) updateIndex(old []*records.Record, changed map[records.Key]*records.Record, added *additions) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.Index.Apply(old, changed, added.lines, s.Folder.Task)
	clear(s.spare)
	for _, shard := range added.shards {
		delete(s.reserved, string(shard.Path))
	}
}

// append makes commits that replace nothing. It needs the writing lock.
func (s *Store) append(ctx context.Context, commits []*commit) error {
	added, err := s.additionsOf(commits)
	if err != nil || added.outcomes == nil {
		return err
	}
	var written []string
	var manifest func(io.Writer) error
	for _, o := range added.outcomes {
		if o.HasOutput() {
			written = append(append(written, s.Folder.Root), journal.FoldersOutside(o.Files)...)
		}
		if o.Manifest != nil {
			manifest = added.writeManifest
		}
	}
	for _, shard := range added.shards {
		written = append(written, journal.FolderOf(s.Folder.Resolve(string(shard.Path))))
	}
	if err := s.Folder.Append(ctx, slices.Compact(written), manifest, added.writeInputs); err != nil {
		return err
	}
	s.updateIndex(nil, nil, added)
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
