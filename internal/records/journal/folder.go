// Package journal changes an output folder so that a kill or a power cut loses nothing. It holds the locks,
// and keeps three kinds of log, each written before the step that it covers:
//
//   - A Journal lists staged files to move into place and old files to remove. The next run finishes it.
//   - The undo log lists shards, staged files and uploads that are not yet recorded. The next run removes them.
//   - A WriteLog lists the files of one unfinished input. The next run removes them too.
package journal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/framepipe/framepipe/internal/records"
	"github.com/framepipe/framepipe/internal/storage"
	"github.com/framepipe/framepipe/internal/storage/lock"
)

// Folder is an output folder that one task has locked. Calls that change the records (Append, Rewrite,
// CopyEdited, Commit, Exclusively and the like) must not overlap each other. The rest is safe for concurrent use.
type Folder struct {
	// Output is what recorded paths are relative to. If it is empty, the records end with the run.
	Output string
	// Root holds the records. It is Output, or else a temporary folder.
	Root string
	// Scratch is a local folder for write logs and spools. It may not exist yet.
	Scratch string
	Task    records.Task

	absoluteOutput string
	taskLock       *lock.Held
	// folderLock is set inside Exclusively.
	folderLock atomic.Pointer[lock.Held]
	// broken is set once the run must not touch the folder any more.
	broken atomic.Pointer[error]
	undo   undoLog
	// downloaded names the remote files of records whose copy in Scratch is up to date.
	downloaded map[string]bool
}

// Lock takes a task's lock on an output folder. If another run has it, the error is records.ErrBusy.
func Lock(ctx context.Context, output string, task records.Task) (_ *Folder, err error) {
	f := &Folder{
		Output: output, Root: output, Scratch: storage.Join(output, task.ScratchFolder()), Task: task,
		absoluteOutput: records.Relative("", output), downloaded: map[string]bool{},
	}
	if !f.isLocal() {
		if f.Scratch, err = os.MkdirTemp("", "framepipe-"); err != nil {
			return nil, err
		}
		f.Root = cmp.Or(output, f.Scratch)
	}
	f.taskLock, err = lock.Take(ctx, f.Path(task.LockFile()), false)
	if err == nil {
		return f, nil
	}
	f.Unlock()
	if errors.Is(err, lock.ErrLocked) {
		return nil, fmt.Errorf("another run is doing %s in %s; %w", task, output, records.ErrBusy)
	}
	return nil, storage.CannotWrite(output, err)
}

func (f *Folder) isLocal() bool { return f.Output != "" && !storage.IsRemote(f.Output) }

// Unlock gives up the task's lock, and removes the folders that are no longer needed.
func (f *Folder) Unlock() {
	if f.taskLock != nil {
		_ = os.Remove(f.Scratch) // This fails if write logs are left for the next run.
		f.taskLock.Release()
	}
	if f.isLocal() {
		_ = os.Remove(filepath.Dir(f.Scratch))
	} else {
		_ = os.RemoveAll(f.Scratch)
	}
}

// Path returns the path or URL of a records file or log.
func (f *Folder) Path(name string) string { return storage.Join(f.Root, name) }

// Resolve returns the path or URL that a recorded path stands for.
func (f *Folder) Resolve(recorded string) string { return records.Resolve(f.Output, recorded) }

// Absolute is like Resolve, but never returns a relative path.
func (f *Folder) Absolute(recorded string) string { return records.Resolve(f.absoluteOutput, recorded) }

// LocksUnsupported reports that the file system has no locks, so that a second run would not be refused.
func (f *Folder) LocksUnsupported() bool { return f.taskLock.Unsupported() }

var errLockLost = errors.New("the lock on the output folder was not renewed in time, so another run may have taken it")

// CheckLock comes before every change. A run that has lost a lock touches nothing more, not even to tidy up.
func (f *Folder) CheckLock() error {
	if folderLock := f.folderLock.Load(); !f.taskLock.Holds() || folderLock != nil && !folderLock.Holds() {
		f.broken.CompareAndSwap(nil, &errLockLost)
	}
	if cause := f.broken.Load(); cause != nil {
		return *cause
	}
	return nil
}

// Exclusively runs work under the lock that all tasks share. It first finishes any journal that a killed holder of that lock left.
func (f *Folder) Exclusively(ctx context.Context, work func() error) error {
	if err := f.CheckLock(); err != nil {
		return err
	} else if f.folderLock.Load() != nil {
		return work()
	}
	held, err := lock.Take(ctx, f.Path(records.StateFolder+"/folder.lock"), true)
	if err != nil {
		return storage.CannotWrite(f.Root, err)
	}
	f.folderLock.Store(held)
	defer held.Release()
	defer f.folderLock.Store(nil)
	if err := f.Replay(ctx, folderJournal); err != nil {
		return err
	}
	return work()
}

// Editing runs work that changes the records of some tasks. Any task may change the records of an
// earlier split, so that is done Exclusively.
func (f *Folder) Editing(ctx context.Context, holders []records.Task, work func() error) error {
	if slices.ContainsFunc(holders, func(t records.Task) bool { return t != f.Task }) {
		return f.Exclusively(ctx, work)
	}
	return work()
}

// MayEdit is true for the records of this task, and for those of other splits, whose tasks cannot be running.
func (f *Folder) MayEdit(holder records.Task) bool {
	return holder == f.Task || holder.Count != f.Task.Count
}

// Sync flushes the file systems of the output folder and of any other folders to disk.
func (f *Folder) Sync(others ...string) error {
	if f.Output == "" {
		return nil
	}
	return storage.Sync(append(others, f.Root)...)
}

// Remove removes a file by its full path, if it exists.
func (f *Folder) Remove(ctx context.Context, path string) error {
	if err := f.CheckLock(); err != nil {
		return err
	}
	return storage.Remove(ctx, path)
}

// RemoveAll removes recorded paths, and the folders in the output that this leaves empty.
func (f *Folder) RemoveAll(ctx context.Context, paths iter.Seq[string]) error {
	const remoteAtOnce = 16
	var remote errgroup.Group
	remote.SetLimit(remoteAtOnce)
	folders := map[string]bool{}
	for recorded := range paths {
		path := f.Resolve(recorded)
		if storage.IsRemote(path) {
			remote.Go(func() error { return f.Remove(ctx, path) })
		} else if err := f.Remove(ctx, path); err != nil {
			return errors.Join(err, remote.Wait())
		} else {
			folders[filepath.Dir(recorded)] = true
		}
	}
	f.removeEmptyFolders(folders)
	return remote.Wait()
}

func (f *Folder) removeEmptyFolders(folders map[string]bool) {
	for folder := range folders {
		for filepath.IsLocal(folder) && folder != "." && !storage.IsRemote(f.Resolve(folder)) && syscall.Rmdir(f.Resolve(folder)) == nil {
			folder = filepath.Dir(folder)
		}
	}
}

// WriteFile writes a file atomically and returns its size. If nothing is written, no file is made.
// With durable, the file survives a power cut without a Sync.
func (f *Folder) WriteFile(ctx context.Context, path string, durable bool, write func(io.Writer) error) (size int64, err error) {
	errEmpty := errors.New("nothing was written")
	put := storage.Write
	if durable {
		put = storage.WriteDurably
	}
	err = put(ctx, path, f.Task.Mark(), func(file io.Writer) error {
		counted := &countingWriter{Writer: file}
		err := cmp.Or(write(counted), f.CheckLock())
		size = counted.size
		if err == nil && size == 0 {
			return errEmpty
		}
		return err
	})
	if errors.Is(err, errEmpty) {
		return 0, nil
	}
	return size, err
}

type countingWriter struct {
	io.Writer
	size int64
}

func (c *countingWriter) Write(data []byte) (int, error) {
	n, err := c.Writer.Write(data)
	c.size += int64(n)
	return n, err
}
