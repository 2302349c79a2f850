// Package batch works through the inputs that are files. It skips those that the records show to be
// complete, has a worker process play the rest, gathers shards, and records each input.
//
// Each pipeline has a Queue. A scan finds the files that need work, and each then becomes an item:
// it is played, waits in the sharder if it has samples for shared shards, and is committed to the store.
package batch

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/batch/worker"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/gst/pipeline"
	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/records"
	"github.com/framepipe/framepipe/internal/records/index"
	"github.com/framepipe/framepipe/internal/records/store"
	"github.com/framepipe/framepipe/internal/report"
	"github.com/framepipe/framepipe/internal/report/events"
	"github.com/framepipe/framepipe/internal/storage"
)

// Options say how to work.
type Options struct {
	// Jobs is how many files are played at once. With 0 it is chosen to suit the machine.
	Jobs int
	// Force redoes complete inputs, and replaces files that are in the way.
	Force bool
	// Watch redoes an input whenever it changes, once it has stopped growing.
	Watch bool
	// Prune removes the output of recorded inputs that are not listed.
	Prune bool
	// Shuffle, if set, is the seed of the order in which files are done.
	Shuffle *uint64
	// Task is this run's part of the job. The zero value is all of it.
	Task records.Task
	// Stall, Timeout, Launch and JoinStream go to the worker.Pool.
	Stall, Timeout time.Duration
	Launch         worker.Launch
	JoinStream     func(output.Stream) error
	Stdout         io.Writer
	// Receiver, if set, replaces Stdout, and files need not take turns. Without a Launch, they then play in this process.
	Receiver output.Receiver
	// Events, if set, is told of the files and their frames.
	Events *events.Stream

	pool *worker.Pool
}

func (o *Options) makePool() {
	if o.Launch == nil && o.Receiver != nil {
		o.Launch = worker.InProcess(o.Receiver)
	}
	if o.pool == nil {
		o.pool = &worker.Pool{Launch: o.Launch, Stall: o.Stall, Timeout: o.Timeout}
	}
}

// StartWorker lets the worker load its libraries while the run is still being checked and planned.
// That worker serves the one batch that is then made with these options.
func (o *Options) StartWorker() {
	o.makePool()
	o.pool.Start()
}

// Listener gets a Batch's events. It may be called on any goroutine, and under the batch's lock.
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
	// do is the pool's Do, except in tests.
	do func(context.Context, worker.Handler) (*worker.Outcome, error)
	// ctx ends with the run, or when the batch halts.
	ctx  context.Context
	stop context.CancelCauseFunc
	// working counts the goroutines that Close waits for.
	working  sync.WaitGroup
	attempts atomic.Int64

	// opening guards stores, which has one for each output folder.
	opening sync.Mutex
	stores  map[string]*store.Store

	// mu guards the rest, and the queues.
	mu     sync.Mutex
	queues []*Queue
	// limit is how many files play at once. gpuJobs is how many keep the GPUs busy, or 0 if that does not apply.
	limit, gpuJobs int
	playing        map[*item]bool
	// busy counts the scans, items, flushes and commits that are under way.
	busy int
	// ended has the totals that the queues do not keep, for the items that are no longer playing.
	ended       report.Totals
	endedWeight int64
	// halted is why the batch cannot go on.
	halted error
}

// CPUJobs is how many files keep the cores busy.
func CPUJobs() int { return min(backend.Cores, 16) }

// New returns an empty batch, which stops when ctx ends.
func New(ctx context.Context, options Options, listener Listener) *Batch {
	options.makePool()
	options.pool.JoinStream, options.pool.Receiver, options.Task = options.JoinStream, options.Receiver, cmp.Or(options.Task, records.Whole)
	b := &Batch{
		Options: options, listener: listener, do: options.pool.Do, limit: cmp.Or(options.Jobs, CPUJobs()),
		stores: map[string]*store.Store{}, playing: map[*item]bool{},
	}
	b.ctx, b.stop = context.WithCancelCause(ctx)
	return b
}

// OpenRecords locks an output folder and reads its records. The batch holds them until Close.
func (b *Batch) OpenRecords(folder string) error {
	_, err := b.open(folder)
	return err
}

func (b *Batch) open(folder string) (*store.Store, error) {
	b.opening.Lock()
	defer b.opening.Unlock()
	if s := b.stores[folder]; s != nil {
		return s, nil
	}
	s, err := store.Open(b.ctx, folder, b.Task)
	if err != nil {
		return nil, err
	}
	b.stores[folder], s.Warn = s, func(text string) { b.listener.Log(nil, "warning", text) }
	if s.Folder.LocksUnsupported() {
		b.listener.Log(nil, "warning", "the file system of "+folder+" has no locks, so a second run into it would not be refused")
	}
	b.working.Go(func() { b.keepFlushing(s) })
	return s, nil
}

// Names returns the names in a folder's records. It changes nothing there, and takes no lock.
func (b *Batch) Names(folder string, p *config.Pipeline) (index.Names, error) {
	ctx := storage.WithCertificate(b.ctx, p.Stages[0].Source().Certificate)
	b.opening.Lock()
	s := b.stores[folder]
	b.opening.Unlock()
	if s != nil {
		return s.Index.Names(ctx), nil
	}
	return index.ReadNames(ctx, folder)
}

func (b *Batch) allStores() []*store.Store {
	b.opening.Lock()
	defer b.opening.Unlock()
	return slices.Collect(maps.Values(b.stores))
}

// keepFlushing makes the commits that are due. It also syncs during a long input, so that little is left to wait for at its end.
func (b *Batch) keepFlushing(s *store.Store) {
	const syncEvery = 8 << 20
	var synced int64
	for storage.Sleep(b.ctx, 100*time.Millisecond) == nil {
		b.haltOn(nil, s.FlushIfDue(b.ctx))
		if written := b.Totals().Bytes; written-synced >= syncEvery {
			synced = written
			b.haltOn(nil, s.Folder.Sync())
		}
	}
}

// haltOn stops the batch for an error that every input would meet. It does nothing for nil.
func (b *Batch) haltOn(in *inputs.Input, cause error) {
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

// Busy reports whether anything is under way. A halted batch is not busy, and leaves the rest to Close.
func (b *Batch) Busy() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.busy > 0 && b.halted == nil
}

// spawn runs work in the background, and keeps the batch busy meanwhile. It needs the lock.
func (b *Batch) spawn(work func()) {
	b.busy++
	b.working.Go(func() {
		work()
		b.workEnded()
	})
}

func (b *Batch) workEnded() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.dispatch()
	b.busy--
	if b.busy == 0 {
		b.listener.Wake()
	}
}

func (b *Batch) locked(work func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	work()
}

// Close stops what is under way, which is left to the next run, and unlocks the output folders.
func (b *Batch) Close() (err error) {
	b.stop(nil)
	b.working.Wait()
	b.pool.Close()
	for _, q := range b.queues {
		q.sharder.abandon()
	}
	for _, s := range b.stores {
		err = errors.Join(err, s.Close(context.WithoutCancel(b.ctx)))
	}
	return err
}

// addOutput counts an item's frames: exactly once it has an outcome, and until then by its progress.
func addOutput(t *report.Totals, progress worker.Progress, outcome *worker.Outcome) {
	if outcome == nil {
		t.Frames, t.Bytes = t.Frames+progress.Frames, t.Bytes+progress.Bytes
		return
	}
	t.Frames, t.Bytes = t.Frames+outcome.Entries.Frames+outcome.StockFrames, t.Bytes+outcome.Entries.Bytes+outcome.StockBytes
}

// Totals returns the totals so far, except for those that Replaced gives.
func (b *Batch) Totals() report.Totals {
	b.mu.Lock()
	defer b.mu.Unlock()
	t, behind, all := b.ended, float64(b.endedWeight), b.endedWeight
	for it := range b.playing {
		behind += it.progress.Share * float64(weight(it.input))
		all += weight(it.input)
		addOutput(&t, it.progress, nil)
	}
	for _, q := range b.queues {
		t.Done += q.inState[done]
		t.Skipped += q.inState[skipped]
		t.Failed += q.inState[failed]
		t.Warned += q.warned
		t.Unlisted += len(q.unlisted)
		t.Unfinished += len(q.waiting) + len(q.active)
		all += q.waitingWeight
	}
	t.Share = behind / float64(max(all, 1))
	return t
}

// Replaced counts the files of earlier output that redone inputs have replaced or removed.
func (b *Batch) Replaced() (all store.Totals) {
	for _, s := range b.allStores() {
		t := s.Totals()
		all.Replaced, all.Removed = all.Replaced+t.Replaced, all.Removed+t.Removed
	}
	return all
}

// Readings returns what the meters of the files have counted.
func (b *Batch) Readings() map[int]pipeline.Reading { return b.pool.Readings() }

// Picture returns the latest frame that some meters have seen, as a JPEG, or nil.
func (b *Batch) Picture(meters []int) []byte { return b.pool.Picture(meters) }

// WorkerCost returns what the worker has used, and brings the Readings up to date.
func (b *Batch) WorkerCost() worker.Cost { return b.pool.Cost() }
