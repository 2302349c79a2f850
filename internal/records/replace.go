package records

import (
	"cmp"
	"context"
	"encoding/json"
	"hash/maphash"
	"io"
	"maps"
	"slices"

	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/storage"
)

// replacement is a change to earlier output and to the records that tell of it, with new output or without.
type replacement struct {
	book   *Book
	added  *additions
	losses map[Key]loss
	// vacated are the old shards whose paths new ones take, with the locations at which to find them others.
	vacated map[Text]*output.Template
	// holders have the records that change.
	holders []Task
	// spares reports whether a file that a record loses is to stay all the same.
	spares func(recorded string) bool
	// alsoIn has shards that hold samples of an input, though its record may not say so any more.
	alsoIn map[Key][]Text

	// old are the records that may change, and lines has the input of each by the hash of its line.
	old     []*Record
	lines   map[uint64]Key
	change  *change
	journal journal
	note    note
	// moved has the new path of each vacated shard in which some input stays.
	moved  map[Text]Text
	totals Totals
}

// replace makes some commits, of which any replaces or removes earlier output. It needs the writing lock.
func (b *Book) replace(ctx context.Context, commits []*commit, isInput func(path string) bool) (Totals, error) {
	added, err := b.additionsOf(commits)
	if err = cmp.Or(err, b.dropOutdated(ctx), b.findOwners(ctx)); err != nil {
		return Totals{}, err
	}
	r := &replacement{book: b, added: added, losses: map[Key]loss{}, vacated: map[Text]*output.Template{}}
	b.locked(func() { r.gather(commits) })
	r.spares = func(path string) bool {
		return isInput(b.Resolve(path)) || b.ownerOf(path, func(key Key) bool { return !r.losses[key].takes(path) }).entry != nil
	}
	if err := r.make(ctx); err != nil {
		return Totals{}, err
	}
	b.locked(r.updateIndex)
	return r.totals, nil
}

// gather needs mu.
func (r *replacement) gather(commits []*commit) {
	b := r.book
	holders := map[Task]bool{b.task: true}
	lose := func(key Key, e *entry, l loss) {
		if e != nil && e == b.index.entry(key) {
			r.losses[key], holders[e.holder] = r.losses[key].and(l), true
		}
	}
	for _, c := range commits {
		for _, l := range c.losses {
			lose(l.key, l.entry, l.loss)
		}
	}
	for _, o := range r.added.outcomes {
		lose(o.Key, b.index.entry(o.Key), loss{all: true})
	}
	for _, s := range r.added.shards {
		if use := b.index.shards[string(s.Path)]; use.inputs > 0 {
			r.vacated[s.Path], holders[use.holder] = s.location, true
		}
	}
	r.holders = slices.Collect(maps.Keys(holders))
}

// editing returns what runs a change to the records of some tasks. Those of an earlier split are
// any task's to change, so that takes the folder's lock.
func (b *Book) editing(holders []Task) func(context.Context, func() error) error {
	if slices.ContainsFunc(holders, func(t Task) bool { return t != b.task }) {
		return b.exclusively
	}
	return func(_ context.Context, work func() error) error { return work() }
}

// make goes by the records as they are now: other tasks may have changed them, and the shards too.
func (r *replacement) make(ctx context.Context) error {
	b := r.book
	return b.editing(r.holders)(ctx, func() error {
		if err := r.read(ctx); err != nil {
			return err
		}
		vacated := map[Text]bool{}
		for path := range r.vacated {
			vacated[path] = true
		}
		r.change = planChange(r.old, r.losses, vacated)
		err := r.stage(ctx)
		if err == nil {
			name := b.task.journal()
			if b.folderHeld.Load() != nil {
				name = folderJournal
			}
			err = b.make(ctx, name, &r.journal)
		}
		if err != nil {
			for _, path := range r.note.Remove {
				_ = b.remove(ctx, b.Resolve(string(path)))
			}
			return err
		}
		// The change is made, and a note that stays only has the next run look for files that are gone.
		_ = b.dropNotes(ctx, []*note{&r.note})
		return nil
	})
}

// read finds the records that lose something, and then those that share a shard with them.
func (r *replacement) read(ctx context.Context) error {
	r.lines = map[uint64]Key{}
	shards := map[Text]bool{}
	for path := range r.vacated {
		shards[path] = true
	}
	collect := func(wanted func(*Record) bool) (err error) {
		for _, holder := range r.holders {
			err = cmp.Or(err, eachRecord(ctx, r.book.folder, holder, func(record *Record, line []byte) {
				if wanted(record) {
					r.old, r.lines[maphash.Bytes(lineSeed, line)] = append(r.old, record), record.Key
				}
			}))
		}
		return err
	}
	loses := func(record *Record) bool {
		l, loses := r.losses[record.Key]
		return loses && (l.all || record.hasOutput())
	}
	if err := collect(loses); err != nil {
		return err
	}
	for _, record := range r.old {
		record.Shards = slices.Compact(slices.Sorted(slices.Values(slices.Concat(record.Shards, r.alsoIn[record.Key]))))
		for _, path := range record.Shards {
			shards[path] = shards[path] || r.losses[record.Key].takes(string(path))
		}
	}
	if len(shards) == 0 {
		return nil
	}
	return collect(func(record *Record) bool {
		return !loses(record) && slices.ContainsFunc(record.Shards, func(path Text) bool { return shards[path] })
	})
}

// stage writes all that the change needs, and fills in the journal.
func (r *replacement) stage(ctx context.Context) error {
	b := r.book
	var written output.Claims
	var remove, newShards, rewritten Paths
	r.journal = journal{Version: Version, Records: staged{Mark: b.rewriteMark()}}
	for _, o := range r.added.outcomes {
		for path := range Expand(o.Files) {
			written.Claim(path)
		}
		if o.Attempt != nil {
			for _, path := range o.Attempt.shared {
				written.Claim(path)
			}
		}
		if o.Staged {
			local := slices.DeleteFunc(slices.Clone(o.Files), func(s Series) bool { return storage.IsRemote(b.Resolve(string(s.Prefix))) })
			r.journal.Staged = append(r.journal.Staged, staged{o.Attempt.Mark, local})
		}
	}
	for _, s := range r.added.shards {
		if written.Claim(string(s.Path)); s.staged {
			newShards.Add(string(s.Path))
		}
	}
	drop := func(path string) {
		if written.Has(Relative(b.output, b.Resolve(path))) {
			r.totals.Replaced++
		} else if !r.spares(path) {
			r.totals.Removed++
			remove.Add(path)
		}
	}
	for path := range Expand(r.change.files.Series()) {
		drop(path)
	}
	destinations, err := r.placeShards(ctx)
	if err != nil {
		return err
	}
	for _, path := range slices.Sorted(maps.Keys(r.change.shards)) {
		if to, stays := destinations[path]; !stays {
			drop(string(path))
		} else if err := b.stageRest(ctx, path, to, r.change.shards[path]); err != nil {
			return err
		} else {
			rewritten.Add(string(to))
		}
	}
	if err := r.stageRecords(ctx, &remove); err != nil {
		return err
	}
	r.journal.Staged = append(r.journal.Staged, staged{b.rewriteMark(), rewritten.Series()}, staged{b.newShardMark(), newShards.Series()})
	r.journal.Remove = remove.Series()
	return nil
}

// placeShards returns the path of each old shard in which some input stays, and notes all that is about to be staged.
func (r *replacement) placeShards(ctx context.Context) (map[Text]Text, error) {
	b := r.book
	destinations := map[Text]Text{}
	r.moved = map[Text]Text{}
	for _, path := range slices.Sorted(maps.Keys(r.change.shards)) {
		if len(r.change.shards[path].staying) == 0 {
			continue
		}
		if destinations[path] = path; r.vacated[path] != nil {
			spare, err := b.spareShard(ctx, r.vacated[path])
			if err != nil {
				return nil, err
			}
			destinations[path], r.moved[path] = spare, spare
		}
		r.note.Remove = append(r.note.Remove, Text(storage.Staged(string(destinations[path]), b.rewriteMark())))
	}
	for _, holder := range r.holders {
		for _, file := range []string{holder.manifest(), holder.inputs()} {
			r.note.Remove = append(r.note.Remove, Text(Relative(b.output, storage.Staged(b.path(file), b.rewriteMark()))))
		}
	}
	return destinations, b.addNote(ctx, &r.note)
}

func (r *replacement) stageRecords(ctx context.Context, remove *Paths) error {
	b := r.book
	b.inputs.close()
	b.manifest.close()
	editInputs := func(line []byte) ([]byte, error) {
		key, changes := r.lines[maphash.Bytes(lineSeed, line)]
		if !changes {
			return line, nil
		} else if r.change.records[key] == nil {
			return nil, nil
		}
		return json.Marshal(r.change.records[key])
	}
	for _, holder := range r.holders {
		stage := func(file string, edit editor, more func(io.Writer) error) error {
			if holder != b.task {
				more = nil
			}
			empty, err := b.copyEdited(ctx, b.path(file), storage.Staged(b.path(file), b.rewriteMark()), edit, more)
			if empty {
				remove.Add(Relative(b.output, b.path(file)))
			} else {
				r.journal.Records.Files = append(r.journal.Records.Files, Series{Prefix: Text(file)})
			}
			return err
		}
		if b.output != "" {
			if err := stage(holder.manifest(), editManifest(r.change, r.losses, r.moved), r.added.writeManifest); err != nil {
				return err
			}
		}
		if err := stage(holder.inputs(), editInputs, r.added.writeInputs); err != nil {
			return err
		}
	}
	return nil
}

// updateIndex needs mu. An entry that changes stays the same one, as attempts and later commits refer to it.
func (r *replacement) updateIndex() {
	b := r.book
	for _, old := range r.old {
		e, after := b.index.entry(old.Key), r.change.records[old.Key]
		if e == nil {
			continue
		}
		b.owners.remove(old, e)
		if b.index.drop(old.Key); after != nil {
			line, _ := json.Marshal(after)
			changed := b.index.newEntry(after, line, e.holder)
			changed.Known, changed.modified, changed.listed, changed.stale = e.Known, e.modified, e.listed, e.stale
			*e = *changed
			b.index.replace(old.Key, e)
			b.owners.add(after, e)
		}
	}
	clear(b.spare)
	b.take(r.added)
}
