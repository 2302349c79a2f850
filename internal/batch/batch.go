// Package batch works through the inputs that are files: it skips those that the records
// show to be complete, has a worker process do the rest, gathers shards, and records each.
package batch

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/framepipe/framepipe/elements/sink"
	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/batch/worker"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/records"
)

// Options say how to work.
type Options struct {
	// Jobs is how many files are worked on at once; 0 suits the machine.
	Jobs int
	// Force redoes what is complete, and replaces what is in its way. Watch redoes whatever changes, once it has stopped growing.
	Force, Watch bool
	// Prune removes the output of recorded inputs that are not listed.
	Prune bool
	// Task is this run's part of the job. The zero value is all of it.
	Task records.Task
	// Stall, Timeout, Launch and JoinStream are those of the worker.Pool.
	Stall, Timeout time.Duration
	Launch         worker.Launch
	JoinStream     func(sink.Stream) error
	Stdout         io.Writer
	// Receiver, if set, takes the place of both Launch and Stdout: files play in this process, and need not take turns.
	Receiver sink.Receiver

	pool *worker.Pool
}

func (o *Options) workers() *worker.Pool {
	if o.Receiver != nil {
		o.Launch = worker.Receiving(o.Receiver)
	}
	if o.pool == nil {
		o.pool = &worker.Pool{Launch: o.Launch, Stall: o.Stall, Timeout: o.Timeout}
	}
	return o.pool
}

// StartWorker lets the worker load its libraries while the run is still being checked and planned.
// It serves the one batch that is then made with these options.
func (o *Options) StartWorker() { o.workers().Start() }

// Listener hears from a Batch, on any goroutine. It may be called under the batch's lock.
type Listener interface {
	// Log is about an input, or with nil about the batch.
	Log(in *inputs.Input, level, text string)
	// Failed says why an input of a pipeline has failed.
	Failed(pipeline string, in *inputs.Input, cause string)
	// Wake says that the batch may have nothing more to do.
	Wake()
}

// Batch is the files of all pipelines of a run. It is safe for concurrent use.
type Batch struct {
	Options
	listener Listener
	pool     *worker.Pool
	// ctx ends with the run, or when the batch is halted.
	ctx  context.Context
	stop context.CancelCauseFunc
	// working counts the goroutines that Close waits for.
	working sync.WaitGroup

	opening sync.Mutex
	books   map[string]*records.Book

	// mu guards the rest, and the queues.
	mu     sync.Mutex
	queues []*Queue
	limit  int
	// gpuJobs is how many files keep the GPUs busy, or 0 where that does not count.
	gpuJobs int
	// playing are the tasks that the worker has, and unsettled counts all that is under way.
	playing   map[*task]bool
	unsettled int
	totals    Totals
	attempts  int
	// halted is why the batch cannot go on.
	halted error
}

const maxCPUJobs = 16

// New returns an empty batch, which stops when ctx ends.
func New(ctx context.Context, options Options, listener Listener) *Batch {
	b := &Batch{Options: options, listener: listener, books: map[string]*records.Book{}, playing: map[*task]bool{}, limit: options.Jobs}
	b.pool = b.workers()
	b.pool.JoinStream = b.JoinStream
	if b.ctx, b.stop = context.WithCancelCause(ctx); b.limit == 0 {
		b.limit = min(backend.Cores, maxCPUJobs)
	}
	if b.Task.Count == 0 {
		b.Task = records.Whole
	}
	return b
}

// Book returns the records of an output folder, and holds them until Close.
func (b *Batch) Book(output string) (*records.Book, error) {
	b.opening.Lock()
	defer b.opening.Unlock()
	if book := b.books[output]; book != nil {
		return book, nil
	}
	book, err := records.Open(b.ctx, output, b.Task)
	if err != nil {
		return nil, err
	}
	if b.books[output] = book; book.Unlocked() {
		b.listener.Log(nil, "warning", "the file system of "+output+" has no locks, so a second run into it would not be refused")
	}
	b.working.Go(func() { b.keepFlushing(book) })
	return book, nil
}

// Names reads the records of a folder, unless the batch holds them, and changes nothing there.
func (b *Batch) Names(output string, p *config.Pipeline) (records.Names, error) {
	b.opening.Lock()
	book := b.books[output]
	b.opening.Unlock()
	if book != nil {
		return book.Names(trusting(b.ctx, p)), nil
	}
	return records.ReadNames(trusting(b.ctx, p), output)
}

func (b *Batch) allBooks() []*records.Book {
	b.opening.Lock()
	defer b.opening.Unlock()
	return slices.Collect(maps.Values(b.books))
}

// keepFlushing also has the disk keep up with a long input, so that little is left to wait for at its end.
func (b *Batch) keepFlushing(book *records.Book) {
	const syncEvery = 8 << 20
	var synced int64
	for tick := time.Tick(100 * time.Millisecond); b.ctx.Err() == nil; {
		select {
		case <-tick:
			b.Halt(nil, book.FlushIfDue(b.ctx))
			if written := b.Totals().Bytes; written-synced >= syncEvery {
				synced = written
				b.Halt(nil, book.Sync())
			}
		case <-b.ctx.Done():
		}
	}
}

// Halt stops the batch for a cause, if there is one, that every input would meet.
func (b *Batch) Halt(in *inputs.Input, cause error) {
	if cause == nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.ctx.Err() == nil {
		b.halted = cause
		b.stop(cause)
		b.listener.Log(in, "error", cause.Error()+"; the batch has stopped, and the next run will go on from here")
		b.listener.Wake()
	}
}

// Halted returns why the batch has stopped by itself, or nil.
func (b *Batch) Halted() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.halted
}

// Busy reports whether anything is under way. What a halted batch has left is for Close.
func (b *Batch) Busy() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.unsettled > 0 && b.halted == nil
}

// spawn needs the lock.
func (b *Batch) spawn(work func()) {
	b.unsettled++
	b.working.Go(func() {
		work()
		b.settled()
	})
}

// settled ends what was counted as unsettled.
func (b *Batch) settled() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.dispatch()
	b.unsettled--
	if b.unsettled == 0 {
		b.listener.Wake()
	}
}

func (b *Batch) locked(work func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	work()
}

// Close stops what is under way, which is left to the next run, and gives up the records.
func (b *Batch) Close() (err error) {
	b.stop(nil)
	b.working.Wait()
	b.pool.Close()
	for _, q := range b.queues {
		q.packer.abandon()
	}
	for _, book := range b.books {
		err = errors.Join(err, book.Close(context.WithoutCancel(b.ctx)))
	}
	return err
}
