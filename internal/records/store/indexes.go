package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/output/shard"
	"github.com/framepipe/framepipe/internal/records"
	"github.com/framepipe/framepipe/internal/records/journal"
	"github.com/framepipe/framepipe/internal/records/wids"
	"github.com/framepipe/framepipe/internal/storage"
)

// indexes is what a Store knows of the indexes of its shards. The writing lock guards it.
//
// An index never says what is not so. A task removes it before it changes a shard, and has an undo log from then
// until it settles. An index is written only while no other task has such a log, and so by the last one to end.
type indexes struct {
	// settled is set once the indexes have been brought up to date, and outdated if this run has changed anything since.
	settled, outdated bool
	// removed are the indexes that are known to be gone since then.
	removed map[string]bool
	// counted keeps what indexes have said of shards, for those whose records have no count.
	counted map[records.Text]wids.Shard
}

// Settle ends a spell of work, and brings the indexes of the shards up to date.
func (s *Store) Settle(ctx context.Context) error { return s.settle(ctx, false) }

// settle does only what this run's changes call for if it is closing, and then reads no shard, which may take long.
func (s *Store) settle(ctx context.Context, closing bool) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	f, x := s.Folder, &s.indexes
	changed, err := f.Finish(context.WithoutCancel(ctx))
	x.outdated = x.outdated || changed
	clear(x.removed)
	// A task of a split job may have to write the indexes for the others, whose shards it has not seen.
	if err != nil || !x.outdated && (closing || x.settled) || f.Output == "" || f.Task == records.Whole && !s.Index.HasTars() {
		return err
	}
	err = s.writeIndexes(ctx, !closing)
	x.settled, x.outdated = err == nil, x.outdated && err != nil
	return err
}

func (s *Store) writeIndexes(ctx context.Context, mayCount bool) error {
	f := s.Folder
	return f.Exclusively(ctx, func() error {
		names, err := storage.List(ctx, f.Path(records.StateFolder), "task")
		if err != nil || slices.ContainsFunc(records.TasksWith(names, records.Task.UndoFile), func(t records.Task) bool { return t != f.Task }) {
			return err
		}
		series, err := wids.Collect(ctx, f.Root)
		for _, index := range slices.Sorted(maps.Keys(series)) {
			if err == nil {
				err = s.writeIndex(ctx, index, slices.Collect(maps.Values(series[index])), mayCount)
			}
		}
		return err
	})
}

// writeIndex writes an index if it differs. What stands in the way of this one alone is only warned of.
func (s *Store) writeIndex(ctx context.Context, index string, files []records.SizedFile, mayCount bool) error {
	const mark = "index-"
	name := s.Folder.Resolve(index)
	old, err := s.readIndex(ctx, index)
	shards, failures := make([]wids.Shard, len(files)), make([]error, len(files))
	if err == nil {
		inputs.InParallel(ctx, len(files), func(i int) { shards[i], failures[i] = s.describe(ctx, files[i], mayCount) })
		err = cmp.Or(failures...)
	}
	if ctx.Err() != nil || errors.Is(err, errUncounted) {
		return ctx.Err()
	} else if err != nil {
		s.Warn(fmt.Sprintf("%s: %v", name, err))
		return nil
	}
	folder, _ := path.Split(index)
	shards = slices.DeleteFunc(shards, func(one wids.Shard) bool { return one.Samples == 0 })
	for i := range shards {
		shards[i].URL = records.Text(strings.TrimPrefix(string(shards[i].URL), folder))
	}
	text := wids.Encode(shards)
	if slices.Equal(shards, old) {
		return nil
	} else if err := cmp.Or(s.Folder.CheckLock(), storage.Sweep(ctx, journal.FolderOf(name), mark)); err != nil {
		return err
	}
	return storage.PutDurably(ctx, name, mark, text)
}

func (s *Store) readIndex(ctx context.Context, index string) ([]wids.Shard, error) {
	shards, err := wids.Read(ctx, s.Folder.Resolve(index))
	folder, _ := path.Split(index)
	for _, one := range shards {
		s.indexes.counted[records.Text(folder)+one.URL] = one
	}
	return shards, err
}

var errUncounted = errors.New("the shard's samples have not been counted")

// describe returns a shard under its recorded path. One that has no recorded count and is gone has no samples.
func (s *Store) describe(ctx context.Context, file records.SizedFile, mayCount bool) (wids.Shard, error) {
	found := wids.Shard{URL: file.Path, Samples: file.Samples, Size: file.Size}
	if file.Samples > 0 {
		return found, nil
	}
	name := s.Folder.Resolve(string(file.Path))
	info, err := storage.Stat(ctx, name)
	found.Size = info.Size
	switch before := s.indexes.counted[file.Path]; {
	case storage.IsMissing(err):
		return found, nil
	case err != nil || before.Size == info.Size:
		found.Samples = before.Samples
		return found, err
	case !mayCount:
		return found, errUncounted
	}
	from, err := storage.Open(ctx, name)
	if err != nil {
		return found, err
	}
	defer func() { _ = from.Close() }()
	if found.Samples, err = shard.Count(from); err != nil {
		return found, fmt.Errorf("cannot count the samples of %s: %w", name, err)
	}
	return found, nil
}

// removeIndexes removes those that list a shard which is about to change. The task must have an undo log by then.
func (r *replacement) removeIndexes(ctx context.Context) error {
	s, lost := r.Store, map[records.Text]bool{}
	for file := range records.Expand(r.change.Files.Series()) {
		if records.IsTar(file) {
			lost[records.Text(file)] = true
		}
	}
	changes := func(shard records.Text) bool { return lost[shard] || r.change.Shards[shard] != nil }
	for index, shards := range wids.Of(r.old) {
		if s.indexes.removed[index] || s.Folder.Output == "" || !slices.ContainsFunc(slices.Collect(maps.Keys(shards)), changes) {
			continue
		}
		if err := s.Folder.Exclusively(ctx, func() error {
			shards, err := s.readIndex(ctx, index)
			if shards != nil {
				return s.Folder.Remove(ctx, s.Folder.Resolve(index))
			} else if errors.Is(err, wids.ErrForeign) {
				return nil
			}
			return err
		}); err != nil {
			return err
		}
		s.indexes.removed[index] = true
	}
	return nil
}
