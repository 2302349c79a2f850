// Package store keeps the records and the files of an output folder in step during a batch. It is the only
// code that overwrites or removes a batch's earlier output.
//
// New output is written in place, and its records are appended to the task's own files. Output that replaces
// any is staged under hidden names, together with the rewritten shards and records, and a journal then moves
// it all into place.
package store

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/framepipe/framepipe/internal/records"
	"github.com/framepipe/framepipe/internal/records/index"
	"github.com/framepipe/framepipe/internal/records/journal"
	"github.com/framepipe/framepipe/internal/records/plan"
	"github.com/framepipe/framepipe/internal/records/wids"
	"github.com/framepipe/framepipe/internal/storage"
	"github.com/framepipe/framepipe/internal/storage/lock"
)

// Store is one task's access to an output folder. It is safe for concurrent use.
type Store struct {
	Folder *journal.Folder
	Index  *index.Index
	// Warn, which may be replaced before any use, is told why shards get no index.
	Warn func(text string)
	// listings has a func() ([]string, error) for each remote folder that inputs share. It lists the unrecorded objects once.
	listings sync.Map

	// writing is held while the records change. It is taken before mu.
	writing sync.Mutex
	indexes indexes

	mu sync.Mutex
	// reserved are the paths of new shards that are not yet recorded, and of unrecorded files that have a shard's name.
	// spare are the paths that old shards are moving to.
	reserved, spare map[string]bool
	// pending is the commit that is yet to be made. The last one ended at flushed.
	pending   commit
	flushed   time.Time
	flushTook time.Duration
	totals    Totals
}

// Totals count the files of earlier output that a run has replaced or removed.
type Totals struct {
	// Replaced have a successor of the same name, and Removed have none.
	Replaced, Removed int
}

// Open takes a task's lock on a folder, repairs what killed runs have left, and reads the
// records. With no folder, the records last as long as the Store.
func Open(ctx context.Context, output string, task records.Task) (*Store, error) {
	folder, err := journal.Lock(ctx, output, task)
	if err != nil {
		return nil, err
	}
	s := &Store{Folder: folder, Index: index.New(output, folder.Root), reserved: map[string]bool{}, spare: map[string]bool{}}
	s.Warn, s.indexes = func(string) {}, indexes{removed: map[string]bool{}, counted: map[records.Text]wids.Shard{}}
	if err := s.recoverAndLoad(ctx); err != nil {
		folder.Unlock()
		return nil, err
	}
	return s, nil
}

func (s *Store) locked(work func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	work()
}

// Totals returns the totals so far.
func (s *Store) Totals() Totals {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.totals
}

// Prune removes some inputs with their output, and returns how many files it removed. See Work for isInput.
func (s *Store) Prune(ctx context.Context, keys []records.Key, isInput func(path string) bool) (removed int, err error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	c := &commit{}
	for _, key := range keys {
		c.losses = append(c.losses, entryLoss{key, s.Index.Get(key).ID, plan.Loss{All: true}})
	}
	totals, err := s.replace(ctx, c, isInput)
	return totals.Removed, err
}

// Close makes the pending commit, and gives up the lock.
func (s *Store) Close(ctx context.Context) error {
	defer s.Folder.Unlock()
	if err := s.Flush(ctx); err != nil {
		s.pending.end(err)
		return err
	}
	return s.settle(ctx, true)
}

func (s *Store) recoverAndLoad(ctx context.Context) error {
	f := s.Folder
	var undo []*journal.Undo
	var killed bool
	if err := f.Exclusively(ctx, func() (err error) {
		if err := s.recoverOtherSplits(ctx); err != nil {
			return err
		} else if undo, killed, err = s.recoverRecords(ctx, f.Task); err != nil {
			return err
		}
		// Any task may change the records of other splits, so only those are read under the shared lock.
		return s.Index.Load(ctx, func(t records.Task) bool { return t.Count != f.Task.Count })
	}); err != nil {
		return err
	}
	if err := s.Index.Load(ctx, func(t records.Task) bool { return t.Count == f.Task.Count }); err != nil {
		return err
	}
	if err := records.CheckManifest(ctx, f.Path(f.Task.ManifestFile())); err != nil {
		return err
	}
	return s.recoverFiles(ctx, f.Task, undo, killed)
}

// recoverOtherSplits repairs what the tasks of every other split have left. The other tasks
// of this split repair their own. It runs Exclusively.
func (s *Store) recoverOtherSplits(ctx context.Context) error {
	f := s.Folder
	if err := s.recoverLegacyUndo(ctx); err != nil {
		return err
	}
	abandoned, err := s.abandonedTasks(ctx)
	if err != nil {
		return err
	}
	// A journal replaces whole files of records, so none may be edited before all journals are finished.
	for _, t := range append(abandoned, f.Task) {
		if err := f.Replay(ctx, t.JournalFile()); err != nil {
			return err
		}
	}
	for _, t := range abandoned {
		undo, killed, err := s.recoverRecords(ctx, t)
		if err != nil {
			return err
		} else if err := s.recoverFiles(ctx, t, undo, killed); err != nil {
			return err
		} else if err := storage.Remove(ctx, f.Path(t.LockFile())); err != nil {
			return err
		}
	}
	return nil
}

// recoverLegacyUndo applies the undo log in which the first release noted changes to any task's records.
func (s *Store) recoverLegacyUndo(ctx context.Context) error {
	const name = records.StateFolder + "/folder.json"
	if undo, found, err := s.Folder.ReadUndo(ctx, name); !found {
		return err
	} else if err := s.undo(ctx, undo); err != nil {
		return err
	}
	return s.Folder.Remove(ctx, s.Folder.Path(name))
}

// abandonedTasks returns the tasks of other splits that have left any state. It fails if one is still running.
func (s *Store) abandonedTasks(ctx context.Context) (abandoned []records.Task, _ error) {
	f := s.Folder
	names, err := storage.List(ctx, f.Path(records.StateFolder), "task")
	if err != nil {
		return nil, err
	}
	entries, _ := os.ReadDir(f.Path(records.StateFolder)) // List leaves out folders.
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	// It takes many seconds to tell that a lease is dead.
	var asking errgroup.Group
	asking.SetLimit(256)
	for _, file := range []func(records.Task) string{records.Task.LockFile, records.Task.UndoFile, records.Task.ScratchFolder} {
		for _, t := range records.TasksWith(names, file) {
			if t.Count == f.Task.Count || slices.Contains(abandoned, t) {
				continue
			}
			abandoned = append(abandoned, t)
			asking.Go(func() error {
				locked, err := lock.IsLocked(ctx, f.Path(t.LockFile()))
				if locked {
					return fmt.Errorf("another run is doing %s in %s, and shares inputs with %s; %w", t, f.Output, f.Task, records.ErrBusy)
				}
				return err
			})
		}
	}
	return abandoned, asking.Wait()
}

// recoverRecords repairs the records and shards of a task, and returns its undo log if it did not end cleanly. It runs Exclusively.
func (s *Store) recoverRecords(ctx context.Context, t records.Task) (undo []*journal.Undo, killed bool, err error) {
	f := s.Folder
	undo, killed, err = f.ReadUndo(ctx, t.UndoFile())
	folders := []string{f.Root, f.Path(records.StateFolder)}
	for _, u := range undo {
		for _, path := range u.Remove {
			folders = append(folders, journal.FolderOf(f.Resolve(string(path))))
		}
	}
	for _, folder := range slices.Compact(slices.Sorted(slices.Values(folders))) {
		err = cmp.Or(err, storage.Sweep(ctx, folder, t.Mark()))
	}
	if err != nil || !killed {
		return nil, false, err
	} else if err := f.Repair(ctx, t); err != nil {
		return nil, false, err
	}
	return undo, true, s.undo(ctx, undo)
}

// undo takes the shards of an undo log out of the records, and removes them. It runs Exclusively.
func (s *Store) undo(ctx context.Context, undo []*journal.Undo) (err error) {
	r := s.newReplacement(&commit{})
	r.alsoIn, r.spares = map[records.Key][]records.Text{}, func(string) bool { return false }
	var remove []string
	for _, u := range undo {
		for _, path := range u.Remove {
			remove = append(remove, string(path))
		}
		for _, key := range u.Inputs {
			r.alsoIn[key] = u.Thin
			r.losses[key] = r.losses[key].And(plan.Loss{Overwritten: true, Paths: func(path string) bool {
				return slices.Contains(u.Remove, records.Text(path)) || slices.Contains(u.Thin, records.Text(path))
			}})
		}
	}
	if len(r.losses) > 0 {
		if r.holders, err = records.Tasks(ctx, s.Folder.Root, s.Folder.MayEdit); err != nil {
			return err
		} else if err := r.commit(ctx); err != nil {
			return err
		}
	}
	return s.Folder.RemoveAll(ctx, slices.Values(remove))
}

// recoverFiles removes what a task wrote for the inputs that it did not finish, and then its undo log.
func (s *Store) recoverFiles(ctx context.Context, t records.Task, undo []*journal.Undo, killed bool) error {
	f := s.Folder
	if err := f.DiscardUnrecorded(ctx, t); err != nil || !killed {
		return err
	} else if err := s.removeUploads(ctx, undo); err != nil {
		return err
	} else if t == f.Task {
		return f.ClearUndo(ctx)
	}
	return f.Remove(ctx, f.Path(t.UndoFile()))
}
