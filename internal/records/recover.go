package records

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/framepipe/framepipe/internal/storage"
)

// recoverOtherSplits mends what the tasks of every other split have left, none of which may be
// running. The other tasks of this split mend their own. It needs the folder's lock.
func (b *Book) recoverOtherSplits(ctx context.Context) error {
	// The first release noted its changes to any task's records here.
	if err := b.undoFile(ctx, stateFolder+"/folder.json"); err != nil {
		return err
	}
	names, err := storage.List(ctx, b.path(stateFolder), "task")
	if err != nil {
		return err
	}
	var abandoned []Task
	// To tell that a lease is dead takes many seconds.
	var asking errgroup.Group
	asking.SetLimit(256)
	for _, t := range slices.Concat(tasksOf(names, stateFolder+"/", Task.lock), tasksOf(names, stateFolder+"/", Task.intent), b.tasksWithScratch()) {
		if t.Count == b.task.Count || slices.Contains(abandoned, t) {
			continue
		}
		abandoned = append(abandoned, t)
		asking.Go(func() error {
			locked, err := storage.IsLocked(ctx, b.path(t.lock()))
			if locked {
				return fmt.Errorf("another run is doing %s in %s, and shares inputs with %s; %w", t, b.output, b.task, ErrBusy)
			}
			return err
		})
	}
	if err := asking.Wait(); err != nil {
		return err
	}
	// A journal holds whole files of records, so none may be edited before all are finished.
	for _, t := range append(abandoned, b.task) {
		if err := b.finishJournal(ctx, t.journal()); err != nil {
			return err
		}
	}
	for _, t := range abandoned {
		unfinished, err := b.recoverRecords(ctx, t)
		if err != nil {
			return err
		} else if err := b.recoverFiles(ctx, t, unfinished); err != nil {
			return err
		} else if err := storage.Remove(ctx, b.path(t.lock())); err != nil {
			return err
		}
	}
	return nil
}

func (b *Book) tasksWithScratch() []Task {
	var names []string
	entries, _ := os.ReadDir(b.path(stateFolder))
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return tasksOf(names, stateFolder+"/", Task.scratch)
}

func (b *Book) readIntent(ctx context.Context, name string) (*intentFile, error) {
	return readState(ctx, b.path(name), func(f *intentFile) int { return f.Version })
}

func (b *Book) undoFile(ctx context.Context, name string) error {
	unfinished, err := b.readIntent(ctx, name)
	if unfinished == nil {
		return err
	} else if err := b.undo(ctx, unfinished.Notes); err != nil {
		return err
	}
	return b.remove(ctx, b.path(name))
}

// recoverRecords mends the records and shards of a task, and returns its intent, or nil if it has
// ended well. It needs the folder's lock.
func (b *Book) recoverRecords(ctx context.Context, t Task) (*intentFile, error) {
	unfinished, err := b.readIntent(ctx, t.intent())
	if unfinished == nil {
		return nil, cmp.Or(err, b.sweep(ctx, t, b.folder, b.path(stateFolder)))
	}
	folders := []string{b.folder, b.path(stateFolder)}
	for _, n := range unfinished.Notes {
		for _, path := range n.Remove {
			folders = append(folders, folderOf(b.Resolve(string(path))))
		}
	}
	if err := b.sweep(ctx, t, folders...); err != nil {
		return nil, err
	} else if err := b.mendManifest(ctx, t); err != nil {
		return nil, err
	}
	if t == b.task { // so that they are still there if this run is killed too
		for _, n := range unfinished.Notes {
			b.intent.add(n)
		}
	}
	return unfinished, b.undo(ctx, unfinished.Notes)
}

func (b *Book) sweep(ctx context.Context, maker Task, folders ...string) (err error) {
	for _, folder := range slices.Compact(slices.Sorted(slices.Values(folders))) {
		err = cmp.Or(err, storage.Sweep(ctx, folder, maker.mark()))
	}
	return err
}

// undo needs the folder's lock.
func (b *Book) undo(ctx context.Context, notes []*note) error {
	r := &replacement{book: b, added: &additions{}, losses: map[Key]loss{}, alsoIn: map[Key][]Text{}, spares: func(string) bool { return false }}
	var remove []string
	for _, n := range notes {
		for _, path := range n.Remove {
			remove = append(remove, string(path))
		}
		for _, key := range n.Inputs {
			r.alsoIn[key] = n.Thin
			r.losses[key] = r.losses[key].and(loss{unsure: true, paths: func(path string) bool {
				return slices.Contains(n.Remove, Text(path)) || slices.Contains(n.Thin, Text(path))
			}})
		}
	}
	if len(r.losses) > 0 {
		all, err := holders(ctx, b.folder)
		r.holders = slices.DeleteFunc(all, func(t Task) bool { return !b.mayEdit(t) })
		if err = cmp.Or(err, r.make(ctx)); err != nil {
			return err
		}
	}
	return b.removeAll(ctx, slices.Values(remove))
}

// recoverFiles removes what a task wrote for the inputs that it did not finish, and then its intent.
func (b *Book) recoverFiles(ctx context.Context, t Task, unfinished *intentFile) error {
	if scratch := b.path(t.scratch()); !storage.IsRemote(scratch) {
		var trails []string
		entries, _ := os.ReadDir(scratch)
		for _, entry := range entries {
			if filepath.Ext(entry.Name()) == trailExtension {
				trails = append(trails, filepath.Join(scratch, entry.Name()))
			}
		}
		if err := b.recoverTrails(ctx, t, trails); err != nil {
			return err
		} else if err := os.RemoveAll(scratch); err != nil {
			return err
		}
	}
	if unfinished == nil {
		return nil
	} else if err := b.removeUploads(ctx, unfinished.Notes); err != nil {
		return err
	} else if t == b.task {
		return b.changeIntent(ctx, func() { b.intent.notes = nil })
	}
	return b.remove(ctx, b.path(t.intent()))
}

func (b *Book) recoverTrails(ctx context.Context, t Task, trails []string) error {
	if trails == nil {
		return nil
	}
	recorded, err := b.written(ctx, func(holder Task) bool { return holder == t })
	if err != nil {
		return err
	}
	return b.discardTrails(ctx, trails, t.mark(), true, func(path string) bool { return recorded.Has(b.absolute(path)) })
}
