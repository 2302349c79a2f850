package records

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"path/filepath"
	"syscall"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/framepipe/framepipe/internal/storage"
)

// folderJournal is that of whoever holds the folder's lock. A task has one of its own for changes to its own records.
const folderJournal = stateFolder + "/folder.journal"

// journal is a replacement of earlier output, all of whose new files are staged. Once it is
// written, the replacement is bound to happen. Making it twice does no harm.
type journal struct {
	Version int      `json:"version"`
	Staged  []staged `json:"staged"`
	Remove  []Series `json:"remove"`
	// Records come last, so that they never tell of a file that is not yet in place.
	Records staged `json:"records"`
}

// staged is files that wait under the names that storage.Staged gives for a mark.
type staged struct {
	Mark  string   `json:"mark"`
	Files []Series `json:"files"`
}

// folders returns one for each file system that the journal may touch.
func (j *journal) folders(b *Book) []string {
	folders := b.foldersOutside(j.Remove)
	for _, s := range j.Staged {
		folders = append(folders, b.foldersOutside(s.Files)...)
	}
	return append(folders, b.folder)
}

func (b *Book) foldersOutside(files []Series) (folders []string) {
	for _, s := range files {
		if filepath.IsAbs(string(s.Prefix)) {
			folders = append(folders, filepath.Dir(s.last()))
		}
	}
	return folders
}

// make writes the journal under a name, and carries it out.
func (b *Book) make(ctx context.Context, name string, j *journal) error {
	text, err := json.Marshal(j)
	if err = cmp.Or(err, b.checkRemovable(j.Remove), b.sync(j.folders(b)), b.checkHeld()); err != nil {
		return err
	}
	// After a failure the journal may be there, and its staged files must then stay for the next run.
	if err = storage.PutDurably(ctx, b.path(name), b.Mark(), text); err == nil {
		err = b.carryOut(ctx, name, j)
	}
	if err != nil {
		b.broken.CompareAndSwap(nil, &err)
	}
	return err
}

// checkRemovable keeps a journal that cannot be finished from standing in the way of every later run.
func (b *Book) checkRemovable(files []Series) error {
	for _, s := range files {
		if folder := folderOf(b.Resolve(s.last())); !storage.IsRemote(folder) {
			if err := unix.Access(folder, unix.W_OK); errors.Is(err, unix.EACCES) || errors.Is(err, unix.EROFS) {
				return fmt.Errorf("cannot remove the earlier output in %s: %w", folder, err)
			}
		}
	}
	return nil
}

func (b *Book) finishJournal(ctx context.Context, name string) error {
	j, err := readState(ctx, b.path(name), func(j *journal) int { return j.Version })
	if j == nil {
		return err
	} else if err := b.carryOut(ctx, name, j); err != nil {
		return fmt.Errorf("an earlier run was replacing output here, and that cannot be finished: %w", err)
	}
	return nil
}

func (b *Book) carryOut(ctx context.Context, name string, j *journal) error {
	for _, s := range j.Staged {
		for recorded := range Expand(s.Files) {
			if err := b.unstage(ctx, b.Resolve(recorded), s.Mark); err != nil {
				return err
			}
		}
	}
	if err := b.removeAll(ctx, Expand(j.Remove)); err != nil {
		return err
	}
	for file := range Expand(j.Records.Files) {
		if err := b.unstage(ctx, b.path(file), j.Records.Mark); err != nil {
			return err
		}
	}
	if err := b.sync(j.folders(b)); err != nil {
		return err
	}
	return b.remove(ctx, b.path(name))
}

func (b *Book) unstage(ctx context.Context, path, mark string) error {
	if err := b.checkHeld(); err != nil {
		return err
	}
	return storage.Move(ctx, storage.Staged(path, mark), path)
}

// Sync returns once what has been written in the output folder is on the disk.
func (b *Book) Sync() error { return b.sync([]string{b.folder}) }

// sync has nothing to do for records that end with the run.
func (b *Book) sync(folders []string) error {
	if b.output == "" {
		return nil
	}
	return storage.Sync(folders...)
}

func (b *Book) remove(ctx context.Context, path string) error {
	if err := b.checkHeld(); err != nil {
		return err
	}
	return storage.Remove(ctx, path)
}

// removeAll removes recorded paths, and the folders in the output that this leaves empty.
func (b *Book) removeAll(ctx context.Context, paths iter.Seq[string]) error {
	const remoteAtOnce = 16
	var remote errgroup.Group
	remote.SetLimit(remoteAtOnce)
	folders := map[string]bool{}
	for recorded := range paths {
		path := b.Resolve(recorded)
		if storage.IsRemote(path) {
			remote.Go(func() error { return b.remove(ctx, path) })
		} else if err := b.remove(ctx, path); err != nil {
			return errors.Join(err, remote.Wait())
		} else {
			folders[filepath.Dir(recorded)] = true
		}
	}
	b.removeEmptyFolders(folders)
	return remote.Wait()
}

func (b *Book) removeEmptyFolders(folders map[string]bool) {
	for folder := range folders {
		for filepath.IsLocal(folder) && folder != "." && !storage.IsRemote(b.Resolve(folder)) && syscall.Rmdir(b.Resolve(folder)) == nil {
			folder = filepath.Dir(folder)
		}
	}
}

func folderOf(path string) string {
	if storage.IsRemote(path) {
		return path
	}
	return filepath.Dir(path)
}
