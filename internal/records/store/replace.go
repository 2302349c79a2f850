package store

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"maps"
	"slices"

	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/output/template"
	"github.com/framepipe/framepipe/internal/records"
	"github.com/framepipe/framepipe/internal/records/journal"
	"github.com/framepipe/framepipe/internal/records/plan"
	"github.com/framepipe/framepipe/internal/storage"
)

// replacement is a change to earlier output and its records. It may add new output too.
type replacement struct {
	*Store
	added  *commit
	losses map[records.Key]plan.Loss
	// displaced are the old shards whose paths new ones take, each with the template that gives it another path.
	displaced map[records.Text]*template.Template
	// holders are the tasks whose records change.
	holders []records.Task
	// spares reports whether a file must stay although a record loses it.
	spares func(recorded string) bool
	// alsoIn has shards that hold samples of an input, although its record may no longer say so.
	alsoIn map[records.Key][]records.Text

	// old are the records that may change, and lines finds the input of each by its line's hash.
	old     []*records.Record
	lines   map[uint64]records.Key
	change  *plan.Change
	journal journal.Journal
	// staged lists the files that the replacement itself stages.
	staged journal.Undo
	// moved has the new path of each displaced shard in which some input stays.
	moved   map[records.Text]records.Text
	dropped Totals
}

func (s *Store) newReplacement(added *commit) *replacement {
	return &replacement{
		Store: s, added: added, losses: map[records.Key]plan.Loss{}, displaced: map[records.Text]*template.Template{},
		lines: map[uint64]records.Key{}, moved: map[records.Text]records.Text{},
	}
}

// replace makes a commit that replaces or removes earlier output. It needs the writing lock.
func (s *Store) replace(ctx context.Context, c *commit, isInput func(path string) bool) (Totals, error) {
	if err := cmp.Or(s.dropSuperseded(ctx), s.Index.LoadOwners(ctx)); err != nil {
		return Totals{}, err
	}
	r := s.newReplacement(c)
	r.gather()
	r.spares = func(path string) bool {
		_, keeper := s.Index.Owner(path, func(key records.Key) bool { return !r.losses[key].Takes(path) })
		return isInput(s.Folder.Resolve(path)) || keeper.ID != 0
	}
	if err := r.commit(ctx); err != nil {
		return Totals{}, err
	}
	s.updateIndex(r.old, r.change.Records, c)
	return r.dropped, nil
}

// gather fills in the losses, the displaced shards and the holders.
func (r *replacement) gather() {
	holders := map[records.Task]bool{r.Folder.Task: true}
	lose := func(l entryLoss) {
		if e := r.Index.Get(l.key); e.ID != 0 && e.ID == l.id {
			r.losses[l.key], holders[e.Holder] = r.losses[l.key].And(l.loss), true
		}
	}
	for _, l := range r.added.losses {
		lose(l)
	}
	for _, o := range r.added.outcomes {
		lose(entryLoss{o.Key, r.Index.Get(o.Key).ID, plan.Loss{All: true}})
	}
	for _, s := range r.added.shards {
		if use := r.Index.Shard(string(s.Path)); use.Inputs > 0 {
			r.displaced[s.Path], holders[use.Holder] = s.location, true
		}
	}
	r.holders = slices.Collect(maps.Keys(holders))
}

// commit makes the change. It reads the records afresh, since other tasks may have changed them and their shards.
func (r *replacement) commit(ctx context.Context) error {
	f := r.Folder
	return f.Editing(ctx, r.holders, func() error {
		if err := r.read(ctx); err != nil {
			return err
		}
		r.change = plan.NewChange(r.old, r.losses, func(shard records.Text) bool { return r.displaced[shard] != nil })
		err := r.stage(ctx)
		if err == nil {
			err = r.removeIndexes(ctx)
		}
		if err == nil {
			err = f.Commit(ctx, &r.journal)
		}
		if err != nil {
			for _, path := range r.staged.Remove {
				_ = f.Remove(ctx, f.Resolve(string(path)))
			}
			return err
		}
		// The change is made. If the entry stays, the next run only looks for files that are gone.
		_ = f.DropUndo(ctx, &r.staged)
		return nil
	})
}

// read finds the records that lose something, and then those that share a shard with them.
func (r *replacement) read(ctx context.Context) error {
	collect := func(wanted func(*records.Record) bool) error {
		return records.Each(ctx, r.Folder.Root, r.holders, func(record *records.Record, line []byte, _ records.Task) {
			if wanted(record) {
				r.old, r.lines[records.LineHash(line)] = append(r.old, record), record.Key
			}
		})
	}
	loses := func(record *records.Record) bool {
		l, loses := r.losses[record.Key]
		return loses && (l.All || record.HasOutput())
	}
	if err := collect(loses); err != nil {
		return err
	}
	shards := map[records.Text]bool{}
	for _, record := range r.old {
		record.Shards = slices.Compact(slices.Sorted(slices.Values(slices.Concat(record.Shards, r.alsoIn[record.Key]))))
		for _, path := range record.Shards {
			shards[path] = shards[path] || r.losses[record.Key].Takes(string(path))
		}
	}
	if len(shards)+len(r.displaced) == 0 {
		return nil
	}
	return collect(func(record *records.Record) bool {
		return !loses(record) && slices.ContainsFunc(record.Shards, func(path records.Text) bool { return shards[path] || r.displaced[path] != nil })
	})
}

// stage writes every file that the change needs, and fills in the journal.
func (r *replacement) stage(ctx context.Context) error {
	f := r.Folder
	var written output.PathSet
	var remove, newShards, rewritten records.Paths
	r.journal = journal.Journal{Version: records.Version, Records: journal.Staged{Mark: r.rewriteMark()}}
	for _, o := range r.added.outcomes {
		for path := range records.Expand(o.Files) {
			written.Add(path)
		}
		if o.Attempt != nil {
			for _, path := range o.Attempt.shared {
				written.Add(path)
			}
		}
		if o.Staged {
			local := slices.DeleteFunc(slices.Clone(o.Files), func(s records.Series) bool { return storage.IsRemote(f.Resolve(string(s.Prefix))) })
			r.journal.Staged = append(r.journal.Staged, journal.Staged{Mark: o.Attempt.Mark, Files: local})
		}
	}
	for _, s := range r.added.shards {
		written.Add(string(s.Path))
		if s.staged {
			newShards.Add(string(s.Path))
		}
	}
	drop := func(path string) {
		if written.Has(records.Relative(f.Output, f.Resolve(path))) {
			r.dropped.Replaced++
		} else if !r.spares(path) {
			r.dropped.Removed++
			remove.Add(path)
		}
	}
	for path := range records.Expand(r.change.Files.Series()) {
		drop(path)
	}
	if err := r.logStagedFiles(ctx); err != nil {
		return err
	}
	for _, path := range slices.Sorted(maps.Keys(r.change.Shards)) {
		if to := cmp.Or(r.moved[path], path); r.change.Shards[path].Staying == nil {
			drop(string(path))
		} else if err := r.rewriteShard(ctx, path, to, r.change.Shards[path]); err != nil {
			return err
		} else {
			rewritten.Add(string(to))
		}
	}
	if err := r.stageRecords(ctx, &remove); err != nil {
		return err
	}
	r.journal.Staged = append(r.journal.Staged,
		journal.Staged{Mark: r.rewriteMark(), Files: rewritten.Series()}, journal.Staged{Mark: r.newShardMark(), Files: newShards.Series()})
	r.journal.Remove = remove.Series()
	return nil
}

// logStagedFiles finds new paths for the displaced shards, and puts all files that are about to be staged in the undo log.
func (r *replacement) logStagedFiles(ctx context.Context) (err error) {
	add := func(recorded string) {
		r.staged.Remove = append(r.staged.Remove, records.Text(storage.Staged(recorded, r.rewriteMark())))
	}
	for _, path := range slices.Sorted(maps.Keys(r.change.Shards)) {
		if r.change.Shards[path].Staying == nil {
			continue
		}
		if location := r.displaced[path]; location != nil {
			if r.moved[path], err = r.spareShard(ctx, location); err != nil {
				return err
			}
		}
		add(string(cmp.Or(r.moved[path], path)))
	}
	for _, holder := range r.holders {
		add(records.Relative(r.Folder.Output, r.Folder.Path(holder.ManifestFile())))
		add(records.Relative(r.Folder.Output, r.Folder.Path(holder.InputsFile())))
	}
	return r.Folder.LogUndo(ctx, &r.staged, func() {})
}

func (r *replacement) stageRecords(ctx context.Context, remove *records.Paths) error {
	f := r.Folder
	for _, holder := range r.holders {
		stage := func(file string, edit journal.Editor, more func(io.Writer) error) error {
			if holder != f.Task {
				more = nil
			}
			empty, err := f.CopyEdited(ctx, f.Path(file), storage.Staged(f.Path(file), r.rewriteMark()), edit, more)
			if empty {
				remove.Add(records.Relative(f.Output, f.Path(file)))
			} else {
				r.journal.Records.Files = append(r.journal.Records.Files, records.Series{Prefix: records.Text(file)})
			}
			return err
		}
		if f.Output != "" {
			if err := stage(holder.ManifestFile(), r.manifestEditor(), r.added.writeManifest); err != nil {
				return err
			}
		}
		if err := stage(holder.InputsFile(), r.editInputs, r.added.writeInputs); err != nil {
			return err
		}
	}
	return nil
}

func (r *replacement) editInputs(line []byte) ([]byte, error) {
	key, changes := r.lines[records.LineHash(line)]
	if !changes {
		return line, nil
	} else if r.change.Records[key] == nil {
		return nil, nil
	}
	return json.Marshal(r.change.Records[key])
}

func (r *replacement) manifestEditor() journal.Editor {
	var keys records.ManifestKeys
	return func(line []byte) ([]byte, error) {
		key, err := keys.Of(line)
		after, changes := r.change.Records[key]
		if err != nil || !changes {
			return line, err
		} else if after == nil {
			return nil, nil
		}
		return records.EditManifestLine(line, r.losses[key].Takes, r.moved), nil
	}
}
