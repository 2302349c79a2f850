package store

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/framepipe/framepipe/internal/records"
	"github.com/framepipe/framepipe/internal/records/journal"
	"github.com/framepipe/framepipe/internal/records/plan"
	"github.com/framepipe/framepipe/internal/storage"
	"github.com/framepipe/framepipe/internal/storage/lock"
)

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
