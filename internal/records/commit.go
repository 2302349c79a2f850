package records

import (
	"context"
	"encoding/json"
	"hash/maphash"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/framepipe/framepipe/internal/storage"
)

// commit is a change to the records that is made whole or not at all.
type commit struct {
	outcomes []*Outcome
	shards   []*Shard
	losses   []lossOf
	// notes are needless once it is made.
	notes []*note
	done  func(error)
}

// lossOf is a loss for one line of an input, and not for a later one.
type lossOf struct {
	key   Key
	entry *entry
	loss
}

// waiting is the commits that are yet to be made. They are made in batches, as each takes a sync
// or an upload, and one that replaces output a rewriting of the records too.
type waiting struct {
	commits []*commit
	// losses counts theirs. The last batch ended at a time, and took so long.
	losses int
	ended  time.Time
	took   time.Duration
}

func (w *waiting) add(c *commit) {
	w.commits, w.losses = append(w.commits, c), w.losses+len(c.losses)
}

// isInput asks the latest attempt, as each knows the inputs of the whole job.
func (w *waiting) isInput(path string) bool {
	for _, c := range slices.Backward(w.commits) {
		if c.outcomes != nil && c.outcomes[0].Attempt != nil {
			return c.outcomes[0].Attempt.IsInput(path)
		}
	}
	return false
}

// isDue keeps the batches to about a twentieth of the time. Until its batch, old output takes room
// beside the new, so that comes sooner once it is a sixteenth of the recorded inputs.
func (b *Book) isDue() bool {
	// Each upload of the intent has the notes of all the commits that wait.
	const mostNotes = 256
	const leastPause, leastRemotePause = 250 * time.Millisecond, 2 * time.Second
	b.mu.Lock()
	defer b.mu.Unlock()
	w, recorded := &b.waiting, 0
	for _, p := range b.index.pipelines {
		recorded = max(recorded, len(p.entries))
	}
	switch pause := time.Since(w.ended); {
	case w.commits == nil:
		return false
	case b.output == "" && w.losses == 0:
		return true
	case w.losses > recorded/16, storage.IsRemote(b.output) && len(w.commits) > mostNotes:
		return pause >= 4*w.took
	case storage.IsRemote(b.output):
		return pause >= max(leastRemotePause, 20*w.took)
	default:
		return pause >= max(leastPause, 20*w.took)
	}
}

// Commit records some inputs whose files are whole, with the shards that they share: all of them
// or none. That may happen later. Done hears of it, by the time that the book is closed. An error
// is one of the records, and no fault of the inputs'.
func (b *Book) Commit(ctx context.Context, outcomes []*Outcome, shards []*Shard, done func(error)) error {
	c := &commit{outcomes: outcomes, shards: shards, done: done}
	for _, s := range shards {
		c.notes = append(c.notes, s.note)
	}
	for _, o := range outcomes {
		o.Version = Version
		b.noteSizes(ctx, o, shards)
		if e, own := b.look(o.Key); own.hasOutput {
			c.losses = append(c.losses, lossOf{o.Key, e, loss{all: true}})
		}
		if a := o.Attempt; a != nil {
			c.losses = append(c.losses, a.lossesOfOthers()...)
			if a.uploads != nil {
				c.notes = append(c.notes, a.uploads.note)
			}
		}
	}
	b.locked(func() { b.waiting.add(c) })
	if c.losses == nil && b.output != "" {
		return nil
	}
	return b.FlushIfDue(ctx)
}

func (b *Book) noteSizes(ctx context.Context, o *Outcome, shards []*Shard) {
	for _, s := range o.Files {
		if extension := strings.ToLower(filepath.Ext(s.last())); extension != ".npy" && extension != ".tar" {
			continue
		}
		for recorded := range Expand([]Series{s}) {
			path := b.Resolve(recorded)
			info, err := storage.Stat(ctx, path)
			if o.Staged && !storage.IsRemote(path) {
				if waits, missing := storage.Stat(ctx, storage.Staged(path, o.Attempt.Mark)); missing == nil {
					info, err = waits, nil
				}
			}
			if err == nil {
				o.Sizes = append(o.Sizes, SizedFile{Text(recorded), info.Size})
			}
		}
	}
	for _, s := range shards {
		if slices.Contains(o.Shards, s.Path) {
			o.Sizes = append(o.Sizes, s.SizedFile)
		}
	}
}

// FlushIfDue makes the commits that have waited long enough. It also tells when the lock is lost.
func (b *Book) FlushIfDue(ctx context.Context) error {
	if err := b.checkHeld(); err != nil || !b.isDue() {
		return err
	}
	return b.flush(ctx, false)
}

// Flush makes the commits that wait, and leaves each input with one line.
func (b *Book) Flush(ctx context.Context) error { return b.flush(ctx, true) }

// flush leaves the commits waiting if it fails: a stopped batch may yet make room for them.
func (b *Book) flush(ctx context.Context, all bool) (err error) {
	var made []*commit
	defer func() {
		for _, c := range made {
			c.done(nil)
		}
	}()
	b.writing.Lock()
	defer b.writing.Unlock()
	if err := b.checkHeld(); err != nil || !all && !b.isDue() {
		return err
	}
	var batch waiting
	b.locked(func() { batch = b.waiting })
	// What is whole is recorded also when the run is being stopped.
	ctx, started := context.WithoutCancel(ctx), time.Now()
	var totals Totals
	if batch.losses > 0 || slices.ContainsFunc(batch.commits, (*commit).isStaged) {
		totals, err = b.replace(ctx, batch.commits, batch.isInput)
	} else {
		err = b.append(ctx, batch.commits)
	}
	if err != nil {
		return err
	}
	made = batch.commits
	var notes []*note
	for _, c := range made {
		notes = append(notes, c.notes...)
	}
	if err = b.dropNotes(ctx, notes); err == nil && all {
		err = b.dropOutdated(ctx)
	}
	b.locked(func() {
		b.totals.Replaced, b.totals.Removed = b.totals.Replaced+totals.Replaced, b.totals.Removed+totals.Removed
		later := b.waiting.commits[len(made):]
		b.waiting = waiting{ended: time.Now(), took: time.Since(started)}
		for _, c := range later {
			b.waiting.add(c)
		}
	})
	return err
}

func (c *commit) isStaged() bool {
	return slices.ContainsFunc(c.outcomes, func(o *Outcome) bool { return o.Staged }) || slices.ContainsFunc(c.shards, func(s *Shard) bool { return s.staged })
}

// additions are the outcomes of some commits, with their lines.
type additions struct {
	outcomes []*Outcome
	lines    [][]byte
	shards   []*Shard
}

func (b *Book) additionsOf(commits []*commit) (*additions, error) {
	all := &additions{}
	for _, c := range commits {
		all.shards = append(all.shards, c.shards...)
		for _, o := range c.outcomes {
			line, err := json.Marshal(&o.Record)
			if err != nil {
				return nil, err
			}
			// An input that fails as it did before needs no new line.
			if _, old := b.look(o.Key); o.hasOutput() || old.hash != maphash.Bytes(lineSeed, line) {
				all.outcomes, all.lines = append(all.outcomes, o), append(all.lines, line)
			}
		}
	}
	return all, nil
}

func (a *additions) writeManifest(to io.Writer) error { return writeManifest(to, a.outcomes) }

func (a *additions) writeInputs(to io.Writer) (err error) {
	for _, line := range a.lines {
		if _, err = to.Write(line); err == nil {
			_, err = io.WriteString(to, "\n")
		}
	}
	return err
}

func (a *additions) folders(b *Book) []string {
	folders := []string{b.folder}
	for _, o := range a.outcomes {
		folders = append(folders, b.foldersOutside(o.Files)...)
	}
	for _, s := range a.shards {
		folders = append(folders, folderOf(b.Resolve(string(s.Path))))
	}
	return folders
}

// take puts additions in the index. It needs mu.
func (b *Book) take(added *additions) {
	for i, o := range added.outcomes {
		e := b.index.newEntry(&o.Record, added.lines[i], b.task)
		e.listed = true
		b.index.replace(o.Key, e)
		b.owners.add(&o.Record, e)
	}
	for _, s := range added.shards {
		delete(b.reserved, string(s.Path))
	}
}

// append has the files and the manifest on the disk before the lines that say that their inputs are done.
func (b *Book) append(ctx context.Context, commits []*commit) error {
	added, err := b.additionsOf(commits)
	if err != nil || added.outcomes == nil {
		return err
	}
	var undo []func()
	add := func(file *appender, write func(io.Writer) error) error {
		takeBack, err := file.add(ctx, write)
		if err != nil {
			return err
		}
		if undo = append(undo, takeBack); b.output == "" {
			return nil
		} else if err := b.checkHeld(); err != nil {
			return err
		}
		return file.save(ctx)
	}
	if b.output != "" && !b.intent.isWritten() {
		err = b.changeIntent(ctx, func() {})
	}
	if err == nil && slices.ContainsFunc(added.outcomes, func(o *Outcome) bool { return o.hasOutput() }) {
		err = b.sync(added.folders(b))
	}
	if err == nil && b.output != "" && slices.ContainsFunc(added.outcomes, func(o *Outcome) bool { return o.Manifest != nil }) {
		err = add(&b.manifest, added.writeManifest)
	}
	if err == nil {
		err = add(&b.inputs, added.writeInputs)
	}
	if err != nil {
		for _, takeBack := range undo {
			takeBack()
		}
		return err
	}
	b.locked(func() { b.take(added) })
	return nil
}

// dropOutdated leaves each of the task's inputs with one line. It needs the writing lock.
func (b *Book) dropOutdated(ctx context.Context) error {
	for holder, keys := range b.index.outdated {
		maps.DeleteFunc(keys, func(key Key, _ bool) bool { return !b.task.Takes(string(key.Name)) })
		newEditor := func() editor {
			kept := map[Key]bool{}
			return func(line []byte) ([]byte, error) {
				r, err := parseRecord(line)
				if err != nil || !keys[r.Key] {
					return line, err
				}
				// Another task may have changed the line of an input in a shard, but an outdated line names none.
				if _, e := b.look(r.Key); kept[r.Key] || e.holder != holder || e.hash != maphash.Bytes(lineSeed, line) && r.Shards == nil {
					return nil, nil
				}
				kept[r.Key] = true
				return line, nil
			}
		}
		if len(keys) > 0 {
			if err := b.editing([]Task{holder})(ctx, func() error { return b.rewrite(ctx, b.path(holder.inputs()), newEditor) }); err != nil {
				return err
			}
		}
		delete(b.index.outdated, holder)
	}
	return nil
}
