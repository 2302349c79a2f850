package batch

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/framepipe/framepipe/internal/codec"
	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/records"
	"github.com/framepipe/framepipe/internal/storage"
)

// Queue is the files of one pipeline, through all edits of the config.
type Queue struct {
	batch   *Batch
	sharder sharder
	// scanning allows one scan or prune at a time, and guards saidNoPrune.
	scanning    sync.Mutex
	saidNoPrune bool
	// growing has a sighting for each file that may still be being written, by name.
	growing sync.Map

	// The batch's lock guards the rest.
	pass *pass
	// edited is set if the pass is the first of its config, and not just a search for new files.
	edited bool
	// recordedAs is the pipeline's name in the records. It stays when the queue is emptied.
	recordedAs records.Text
	// stopScan is set while the pass is being scanned. Until the scan ends, waiting may hold complete inputs.
	stopScan      context.CancelFunc
	waiting       []*inputs.Input
	waitingWeight int64
	// status has each input that was started or skipped, by name. inState and warned count them.
	status  map[string]status
	inState [failed + 1]int
	warned  int
	// active are the inputs that were started and are not yet recorded. playing counts those that the worker has.
	active  map[string]*inputs.Input
	playing int
	// deferred are the names that were active when the pass began. The pass starts over once they have ended.
	deferred []string
	// unlisted are the recorded inputs that the pass does not have.
	unlisted []records.Key
	// unflushed is set from the first scan of a config, or from an item, until the queue is idle.
	unflushed bool
	// sequence is the number of the next item.
	sequence int
	// streamed are the fingerprints of the passes that have written to standard output.
	streamed []string
}

// status is how far this run has come with an input.
type status struct {
	version
	state  state
	warned bool
}

type state uint8

const (
	untouched state = iota
	started
	done
	skipped
	failed
)

// Counts say where a queue's files are.
type Counts struct {
	Waiting, Active, Done, Skipped, Failed int
	// Begun counts the files that were started or skipped, and Versions the configs that wrote to standard output.
	Begun, Versions int
}

// setStatus needs the lock.
func (q *Queue) setStatus(in *inputs.Input, now status) {
	count := func(s status, sign int) {
		q.inState[s.state] += sign
		if s.warned {
			q.warned += sign
		}
	}
	count(q.status[nameOf(in)], -1)
	count(now, +1)
	q.status[nameOf(in)] = now
}

// weight is an input's share of the work, as far as that is known without opening it.
func weight(in *inputs.Input) int64 { return max(1, in.Size()) }

// nameOf returns an input's name, or a unique stand-in for a path that gave no input and so has none.
func nameOf(in *inputs.Input) string {
	if in.Name == "" {
		return "\x00" + in.Source()
	}
	return in.Name
}

// NewQueue adds an empty queue. Earlier queues go first.
func (b *Batch) NewQueue() *Queue {
	q := &Queue{
		batch: b, sharder: sharder{batch: b, early: map[int]*item{}},
		status: map[string]status{}, active: map[string]*inputs.Input{},
	}
	b.locked(func() { b.queues = append(b.queues, q) })
	return q
}

// Set replaces the waiting files. Active ones finish with their old stages, and are then
// redone if the work has changed. With no files, the queue becomes idle.
func (q *Queue) Set(w Work) {
	q.batch.mu.Lock()
	defer q.batch.mu.Unlock()
	q.set(w)
	q.batch.dispatch()
}

func (q *Queue) set(w Work) {
	b := q.batch
	if q.stopScan != nil {
		q.stopScan()
	}
	before := q.pass
	q.pass, q.stopScan, q.deferred, q.unlisted = nil, nil, nil, nil
	q.setWaiting(nil)
	if len(w.Files) == 0 {
		return
	}
	q.recordedAs = w.RecordedAs
	p := newPass(w)
	var candidates []*inputs.Input
	for _, in := range w.Files {
		if q.isActive(nameOf(in)) {
			q.deferred = append(q.deferred, nameOf(in))
		} else if q.isCandidate(p, in) {
			candidates = append(candidates, in)
		}
	}
	if !b.Watch {
		q.setWaiting(candidates)
	}
	ctx, stop := context.WithCancel(b.ctx)
	q.edited = before == nil || before.Pipeline != p.Pipeline
	q.pass, q.stopScan = p, stop
	b.spawn(func() {
		defer stop()
		q.scan(ctx, p, candidates)
	})
}

// isActive reports whether any queue has started an input and not yet recorded it.
// A pipeline that was removed and put back has a new queue, while the old one finishes its files.
func (q *Queue) isActive(name string) bool {
	return slices.ContainsFunc(q.batch.queues, func(other *Queue) bool { return other.recordedAs == q.recordedAs && other.active[name] != nil })
}

// isCandidate reports whether an input belongs to this task, and is yet to be checked under a pass. Frames on
// standard output cannot be taken back, so there an edit applies only to the remaining inputs. It needs the lock.
func (q *Queue) isCandidate(p *pass, in *inputs.Input) bool {
	before := q.status[nameOf(in)]
	return q.batch.Task.Takes(nameOf(in)) &&
		(before.state == untouched || q.batch.Watch || !p.writesStdout && in.Err == nil && before.version != q.batch.versionOf(p, in, storage.Info{}))
}

func (q *Queue) setWaiting(waiting []*inputs.Input) {
	q.waiting, q.waitingWeight = waiting, 0
	for _, in := range waiting {
		q.waitingWeight += weight(in)
	}
}

// Next returns the first of some files that the queue would still play, or nil.
func (q *Queue) Next(files []*inputs.Input) *inputs.Input {
	q.batch.mu.Lock()
	defer q.batch.mu.Unlock()
	for _, in := range files {
		if in.Err == nil && q.batch.Task.Takes(in.Name) && (q.status[in.Name].state == untouched || q.batch.Watch) {
			return in
		}
	}
	return nil
}

// Unrecorded returns the active inputs, whose names may not be in the records yet.
func (q *Queue) Unrecorded() []*inputs.Input {
	q.batch.mu.Lock()
	defer q.batch.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Values(q.active)), func(in *inputs.Input) bool { return in.Name == "" })
}

// Counts returns the counts so far.
func (q *Queue) Counts() Counts {
	q.batch.mu.Lock()
	defer q.batch.mu.Unlock()
	return Counts{
		Waiting: len(q.waiting), Active: len(q.active), Done: q.inState[done], Skipped: q.inState[skipped], Failed: q.inState[failed],
		Begun: len(q.status), Versions: len(q.streamed),
	}
}

// AtRest reports whether the queue has nothing to do.
func (q *Queue) AtRest() bool {
	q.batch.mu.Lock()
	defer q.batch.mu.Unlock()
	return q.allStarted() && len(q.active) == 0
}

func (q *Queue) allStarted() bool { return q.stopScan == nil && len(q.waiting) == 0 }

// dispatch starts as many items as there is room for. It needs the lock.
func (b *Batch) dispatch() {
	if b.ctx.Err() != nil {
		return
	}
	waiting := 0
	for _, q := range b.queues {
		// Pipelines go in order, and the index must know all their inputs before one of them claims a path.
		if q.stopScan != nil && q.edited {
			return
		}
		waiting += len(q.waiting)
	}
	for _, q := range b.queues {
		for ; b.hasRoom() && q.ready(); waiting-- {
			// The last inputs get the cores that no other input is left to use.
			it := q.startNext(codec.Threads(min(b.limit, waiting)))
			b.playing[it] = true
			b.spawn(it.run)
		}
		if q.unflushed && q.allStarted() && q.sharder.next == q.sequence {
			q.unflushed = false
			b.spawn(q.flush)
		}
		if q.deferred != nil && q.allStarted() && len(q.active) == 0 && !slices.ContainsFunc(q.deferred, q.isActive) {
			q.set(q.pass.Work)
		}
	}
}

// hasRoom lets an extra file start for each one that has fallen back from NVDEC to the CPU, until
// both the cores and the GPUs are busy.
func (b *Batch) hasRoom() bool {
	if len(b.playing) < b.limit {
		return true
	}
	onGPU := 0
	for it := range b.playing {
		if !it.progress.LeftGPU {
			onGPU++
		}
	}
	return onGPU < b.gpuJobs && len(b.playing) < b.gpuJobs+CPUJobs()
}

func (q *Queue) ready() bool {
	return q.stopScan == nil && len(q.waiting) > 0 && q.sharder.hasRoom() && (q.playing == 0 || !q.batch.needsStdout(q.pass))
}

// needsStdout is true if a pass's files have to take turns on standard output.
func (b *Batch) needsStdout(p *pass) bool { return p.writesStdout && b.Receiver == nil }

func (q *Queue) startNext(threads int) *item {
	in := q.waiting[0]
	it := &item{batch: q.batch, queue: q, pass: q.pass, input: in, threads: threads, sequence: q.sequence}
	q.waiting, q.waitingWeight = q.waiting[1:], q.waitingWeight-weight(in)
	q.setStatus(in, status{state: started})
	q.active[nameOf(in)] = in
	q.sequence, q.unflushed, q.playing = q.sequence+1, true, q.playing+1
	if q.pass.writesStdout && !q.batch.Watch && !slices.Contains(q.streamed, q.pass.fingerprint) {
		q.streamed = append(q.streamed, q.pass.fingerprint)
	}
	return it
}

// flush closes the last shards, and brings the records and the indexes of shards up to date.
func (q *Queue) flush() {
	b := q.batch
	q.sharder.closeAll()
	for _, s := range b.allStores() {
		b.haltOn(nil, s.Flush(b.ctx))
	}
	if b.Prune {
		b.haltOn(nil, q.prune())
	}
	for _, s := range b.allStores() {
		b.haltOn(nil, s.Settle(b.ctx))
	}
}

// prune removes the unlisted inputs. It comes after the work, so that a run which is stopped removes nothing.
// Nor does a run in which an input has failed, because that input may be a renamed file or a folder that is not mounted.
func (q *Queue) prune() error {
	b := q.batch
	q.scanning.Lock()
	defer q.scanning.Unlock()
	b.mu.Lock()
	p, keys, anyFailed := q.pass, q.unlisted, q.inState[failed] > 0
	b.mu.Unlock()
	if keys == nil || b.ctx.Err() != nil {
		return nil
	} else if anyFailed || !p.listsAll() {
		if !q.saidNoPrune {
			b.listener.Log(nil, "warning", "nothing is pruned while an input fails, or a folder is missing or empty")
		}
		q.saidNoPrune = true
		return nil
	}
	files, err := p.store.Prune(b.ctx, keys, func(path string) bool { return b.isInput(p, path) })
	if err == nil {
		b.locked(func() {
			q.unlisted, b.ended.Pruned, b.ended.PrunedFiles = nil, b.ended.Pruned+len(keys), b.ended.PrunedFiles+files
		})
	}
	return err
}
