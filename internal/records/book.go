package records

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/storage"
)

// Book is one task's hold on the records of an output folder. It is safe for concurrent use.
type Book struct {
	// output is what paths are relative to. folder has the records, and is the same unless there is no output.
	output, folder string
	task           Task
	held           *storage.Held
	// folderHeld is set while the task has the folder's lock too.
	folderHeld atomic.Pointer[storage.Held]
	lost       atomic.Bool
	scratch    string

	// removing is held for writing to remove the files of another input, whose own task may be at it too.
	removing sync.RWMutex

	mu    sync.Mutex
	index *Index
	// owners is nil until it is needed.
	owners *owners
	// inputs and manifest are the task's own two files.
	inputs, manifest appender
	intent           intent
	// uploadAt is when remote records are next due.
	uploadAt time.Time
}

// ErrBusy marks a folder in which another run is at the same work.
var ErrBusy = errors.New("wait for it to end, or choose another output folder")

// Open takes a task's lock on a folder, mends what killed runs have left, and reads the
// records. With no folder, the records last as long as the Book.
func Open(ctx context.Context, output string, task Task) (_ *Book, err error) {
	b := &Book{output: output, folder: output, task: task, index: newIndex()}
	if output == "" || storage.IsRemote(output) {
		if b.scratch, err = os.MkdirTemp("", "framepipe-"); err != nil {
			return nil, err
		}
		b.folder = cmp.Or(output, b.scratch)
	} else {
		b.scratch = b.path(task.scratch())
	}
	b.inputs, b.manifest = b.newAppender(task.inputs()), b.newAppender(task.manifest())
	defer func() {
		if err != nil {
			b.release()
		}
	}()
	b.held, err = storage.Lock(ctx, b.path(task.lock()), false)
	if errors.Is(err, storage.ErrLocked) {
		return nil, fmt.Errorf("another run is doing %s in %s; %w", task, output, ErrBusy)
	} else if err != nil {
		return nil, storage.CannotWrite(output, err)
	}
	var abandoned []Task
	if err := b.exclusively(ctx, func() (err error) {
		if abandoned, err = b.recoverRecords(ctx); err != nil {
			return err
		}
		// Only these change under other tasks' hands, so the rest need not hold anyone up.
		return b.index.load(ctx, b.folder, func(t Task) bool { return t.Count != task.Count })
	}); err != nil {
		return nil, err
	}
	if err := b.index.load(ctx, b.folder, func(t Task) bool { return t.Count == task.Count }); err != nil {
		return nil, err
	}
	if err := b.checkManifest(ctx); err != nil {
		return nil, err
	}
	return b, b.recoverFiles(ctx, abandoned)
}

func (b *Book) path(name string) string { return storage.Join(b.folder, name) }

// Resolve returns the path or URL that a recorded path stands for.
func (b *Book) Resolve(recorded string) string { return Resolve(b.output, recorded) }

// Mark is in the names of the task's drafts, by which the next run finds them.
func (b *Book) Mark() string { return b.task.mark() }

func (t Task) mark() string { return fmt.Sprintf("%d-of-%d-", t.Index, t.Count) }

// Scratch is the path of a local folder for trails and spools, which may have to be made.
func (b *Book) Scratch() string { return b.scratch }

// Unlocked reports that the file system has no locks, so that a second run would not be refused.
func (b *Book) Unlocked() bool { return b.held.Unsupported() }

// Pipeline is Index.Pipeline.
func (b *Book) Pipeline(name string, locations []Text, inUse func(name string) bool) Text {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.index.Pipeline(name, locations, inUse)
}

// Known is Index.Known.
func (b *Book) Known(pipeline Text, listed []*inputs.Input) []inputs.Known {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.index.Known(pipeline, listed)
}

// List notes that an input is one of the job's, and returns its entry if it has one.
func (b *Book) List(key Key) (Entry, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	e := b.index.entry(key)
	if e == nil {
		return Entry{}, false
	}
	e.listed = true
	return *e, true
}

// HasOnly reports whether the records are all of one pipeline.
func (b *Book) HasOnly(pipeline Text) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.index.hasOnly(pipeline)
}

// Doom says whether an input is to be redone, so that another may have its paths.
func (b *Book) Doom(key Key, doomed bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if e := b.index.entry(key); e != nil {
		e.doomed = doomed
	}
}

// Flush brings the files up to date: replaced lines go, and remote records are uploaded.
func (b *Book) Flush(ctx context.Context) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := b.upload(ctx); err != nil {
		return err
	}
	return b.dropOutdated(ctx)
}

// Close flushes the records and gives up the lock.
func (b *Book) Close(ctx context.Context) error {
	err := b.checkHeld()
	if err == nil {
		err = b.Flush(ctx)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if err == nil && b.intent.written && len(b.intent.changes) == 0 {
		err = storage.Remove(ctx, b.path(b.task.intent()))
	}
	b.release()
	return err
}

func (b *Book) release() {
	b.inputs.close()
	b.manifest.close()
	temporary := b.output == "" || storage.IsRemote(b.output)
	if !temporary && b.held != nil {
		_ = os.Remove(b.scratch) // unless trails are left for the next run
	}
	if b.held != nil {
		b.held.Release()
	}
	if temporary {
		_ = os.RemoveAll(b.scratch)
	} else {
		_ = os.Remove(filepath.Dir(b.scratch))
	}
}

var errLockLost = errors.New("the lock on the output folder was not renewed in time, so another run may have taken it")

// checkHeld comes before every change to the folder. A run that has lost a lock touches nothing more, not even to tidy up.
func (b *Book) checkHeld() error {
	if folder := b.folderHeld.Load(); !b.held.Holds() || folder != nil && !folder.Holds() {
		b.lost.Store(true)
	}
	if b.lost.Load() {
		return errLockLost
	}
	return nil
}
