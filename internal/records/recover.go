package records

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/framepipe/framepipe/internal/storage"
)

const (
	folderLock = stateFolder + "/folder.lock"
	// folderIntent is the change that the holder of folderLock is making.
	folderIntent = stateFolder + "/folder.json"
)

// intent is a task's file that is there from its first commit until it has ended well.
// Its changes undo the shards that are not yet recorded for good.
type intent struct {
	changes []*change
	written bool
}

type intentFile struct {
	Version int       `json:"version"`
	Changes []*change `json:"changes"`
}

func (b *Book) writeIntent(ctx context.Context) error {
	err := b.putChanges(ctx, b.task.intent(), b.intent.changes)
	b.intent.written = b.intent.written || err == nil
	return err
}

func (b *Book) putChanges(ctx context.Context, name string, changes []*change) error {
	if err := b.checkHeld(); err != nil {
		return err
	}
	text, err := json.Marshal(intentFile{Version, changes})
	if err == nil {
		err = storage.Put(ctx, b.path(name), b.Mark(), bytes.NewReader(text))
	}
	return storage.CannotWrite(b.path(name), err)
}

// finishChanges makes the changes that a file lists, and any more, and removes it.
func (b *Book) finishChanges(ctx context.Context, name string, more ...*change) error {
	file, err := storage.Open(ctx, b.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var listed intentFile
	err = json.NewDecoder(file).Decode(&listed)
	_ = file.Close()
	if err := checkVersion(listed.Version, err); err != nil {
		return fmt.Errorf("%s: %w", b.path(name), err)
	}
	for _, c := range append(listed.Changes, more...) {
		if err := b.apply(ctx, c); err != nil {
			return err
		}
		for _, path := range slices.Concat(c.Remove, c.Thin) {
			if err := b.sweep(ctx, folderOf(b.Resolve(string(path))), c.Maker); err != nil {
				return err
			}
		}
	}
	return b.remove(ctx, b.path(name))
}

func folderOf(path string) string {
	if storage.IsRemote(path) {
		return path
	}
	return filepath.Dir(path)
}

// sweep removes a task's drafts, unless it may have come back to life.
func (b *Book) sweep(ctx context.Context, folder string, maker Task) error {
	if maker.Count == b.task.Count && maker != b.task {
		return nil
	}
	return storage.Sweep(ctx, folder, maker.mark())
}

// exclusively runs work under the folder's lock, once any change that a killed task had begun is made.
func (b *Book) exclusively(ctx context.Context, work func() error) error {
	if err := b.checkHeld(); err != nil {
		return err
	}
	held, err := storage.Lock(ctx, b.path(folderLock), true)
	if err != nil {
		return storage.CannotWrite(b.folder, err)
	}
	b.folderHeld.Store(held)
	defer held.Release()
	defer b.folderHeld.Store(nil)
	if err := b.finishChanges(ctx, folderIntent); err != nil {
		return err
	}
	return work()
}

func (b *Book) makeChange(ctx context.Context, c *change) error {
	c.Maker = b.task
	if err := b.putChanges(ctx, folderIntent, []*change{c}); err != nil {
		return err
	} else if err := b.apply(ctx, c); err != nil {
		return err
	}
	return b.remove(ctx, b.path(folderIntent))
}

// recoverRecords mends the records of this task, and of every task of another split, none
// of which may be running. The other tasks of this split mend their own.
func (b *Book) recoverRecords(ctx context.Context) (abandoned []Task, err error) {
	names, err := storage.List(ctx, b.path(stateFolder), "task")
	if err != nil {
		return nil, err
	}
	abandoned = []Task{b.task}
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
		return nil, err
	}
	for _, t := range abandoned {
		err = errors.Join(b.finishChanges(ctx, t.intent(), &change{Holder: t}), b.sweep(ctx, b.folder, t), b.sweep(ctx, b.path(stateFolder), t))
		if err == nil && t != b.task {
			err = storage.Remove(ctx, b.path(t.lock()))
		}
		if err != nil {
			return nil, err
		}
	}
	return abandoned, nil
}

func (b *Book) tasksWithScratch() []Task {
	var names []string
	entries, _ := os.ReadDir(b.path(stateFolder))
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return tasksOf(names, stateFolder+"/", Task.scratch)
}

// recoverFiles removes what abandoned tasks wrote for the inputs that they did not finish.
func (b *Book) recoverFiles(ctx context.Context, abandoned []Task) error {
	for _, t := range abandoned {
		scratch := b.path(t.scratch())
		if storage.IsRemote(scratch) {
			continue
		}
		entries, _ := os.ReadDir(scratch)
		for _, entry := range entries {
			if filepath.Ext(entry.Name()) == trailExtension {
				if err := b.Discard(ctx, filepath.Join(scratch, entry.Name())); err != nil {
					return err
				}
			}
		}
		if err := os.RemoveAll(scratch); err != nil {
			return err
		}
	}
	return nil
}

// checkManifest keeps the task from adding to a file of the user's own.
func (b *Book) checkManifest(ctx context.Context) error {
	errOurs := errors.New("it starts as a manifest does")
	_, err := eachLine(ctx, b.manifest.path, func(line []byte) error {
		if _, err := new(manifestKeys).of(line); err != nil {
			return err
		}
		return errOurs
	})
	if errors.Is(err, errOurs) {
		return nil
	}
	return err
}
