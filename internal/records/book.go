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

	"github.com/framepipe/framepipe/internal/storage"
)

// Book is one task's hold on the records of an output folder. It is safe for concurrent use.
type Book struct {
	// output is what paths are relative to. folder has the records, and is the same unless there is no output.
	output, absoluteOutput, folder string
	task                           Task
	held                           *storage.Held
	// folderHeld is set while the task has the folder's lock too.
	folderHeld atomic.Pointer[storage.Held]
	// broken is set once the run must touch nothing more.
	broken  atomic.Pointer[error]
	scratch string
	intent  intent
	// unrecorded has, for each remote folder that inputs share, a func() ([]string, error) that lists it once.
	unrecorded sync.Map

	// writing is held to change the files of the records, and comes before mu. It guards the task's own two.
	writing          sync.Mutex
	inputs, manifest appender

	mu    sync.Mutex
	index *index
	// owners is nil until it is needed.
	owners *owners
	// reserved are the paths of new shards that are not yet recorded, and of the user's own. Spare are those that old ones are moving to.
	reserved, spare map[string]bool
	waiting         waiting
	totals          Totals
}

// Totals count the files of earlier output that a run has done away with.
type Totals struct {
	// Replaced have a successor of the same name, and Removed have none.
	Replaced, Removed int
}

func newBook(output string, task Task) *Book {
	return &Book{output: output, absoluteOutput: Relative("", output), folder: output, task: task, index: newIndex(), reserved: map[string]bool{}, spare: map[string]bool{}}
}

// ErrBusy marks a folder in which another run is at the same work.
var ErrBusy = errors.New("wait for it to end, or choose another output folder")

// Open takes a task's lock on a folder, mends what killed runs have left, and reads the
// records. With no folder, the records last as long as the Book.
func Open(ctx context.Context, output string, task Task) (_ *Book, err error) {
	b := newBook(output, task)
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
	var unfinished *intentFile
	if err := b.exclusively(ctx, func() (err error) {
		if err := b.recoverOtherSplits(ctx); err != nil {
			return err
		} else if unfinished, err = b.recoverRecords(ctx, task); err != nil {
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
	return b, b.recoverFiles(ctx, task, unfinished)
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

func (b *Book) absolute(recorded string) string { return Resolve(b.absoluteOutput, recorded) }

func (b *Book) locked(work func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	work()
}

// Totals returns the totals so far.
func (b *Book) Totals() Totals {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.totals
}

// Close records what waits, and gives up the lock.
func (b *Book) Close(ctx context.Context) error {
	defer b.release()
	if err := b.Flush(ctx); err != nil {
		for _, c := range b.waiting.commits {
			c.done(err)
		}
		return err
	} else if b.intent.isSpent() {
		return b.remove(ctx, b.path(b.task.intent()))
	}
	return nil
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
		b.broken.CompareAndSwap(nil, &errLockLost)
	}
	if cause := b.broken.Load(); cause != nil {
		return *cause
	}
	return nil
}

const folderLock = stateFolder + "/folder.lock"

// exclusively runs work under the folder's lock, once any journal that a killed holder of it has left is finished.
func (b *Book) exclusively(ctx context.Context, work func() error) error {
	if err := b.checkHeld(); err != nil {
		return err
	} else if b.folderHeld.Load() != nil {
		return work()
	}
	held, err := storage.Lock(ctx, b.path(folderLock), true)
	if err != nil {
		return storage.CannotWrite(b.folder, err)
	}
	b.folderHeld.Store(held)
	defer held.Release()
	defer b.folderHeld.Store(nil)
	if err := b.finishJournal(ctx, folderJournal); err != nil {
		return err
	}
	return work()
}

// mayEdit holds for the records of this task, and of those of other splits, none of which can be running.
func (b *Book) mayEdit(holder Task) bool { return holder == b.task || holder.Count != b.task.Count }
