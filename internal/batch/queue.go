package batch

import (
	"context"
	"slices"
	"sync"

	"github.com/framepipe/framepipe/elements/sink"
	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/decode"
	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/records"
)

// Queue is the files of one pipeline, through all of its edits.
type Queue struct {
	batch  *Batch
	packer packer
	// surveying lets one survey go at a time, and guards growing and saidNoPrune.
	surveying   sync.Mutex
	saidNoPrune bool
	growing     map[string]sighting

	// The batch's lock guards the rest.
	pass *pass
	// edited is set where the pass is the first of its config, and not just a search for new files.
	edited bool
	// recordedAs is that of the last pass.
	recordedAs records.Text
	// stopSurvey is set while the pass is being surveyed. Until then, waiting may hold complete inputs.
	stopSurvey context.CancelFunc
	waiting    []*inputs.Input
	// taken has each input, by name, that was begun or skipped, and unrecorded those of them that are under way.
	taken      map[string]taken
	unrecorded map[string]*inputs.Input
	// deferred are the names that were under way as the pass began. It looks at them once they have ended.
	deferred []string
	// unlisted are the recorded inputs that the pass does not have.
	unlisted []records.Key
	// unflushed is set from the first task until the queue has come to rest.
	unflushed bool
	sequence  int
	counts    Counts
	// streamed are the fingerprints of the passes that have written to standard output.
	streamed []string
}

// taken is how far this run has come with an input.
type taken struct {
	version
	state  state
	warned bool
}

type state uint8

const (
	untouched state = iota
	begun
	done
	skipped
	failed
)

// Counts say where a queue's files are.
type Counts struct {
	Waiting, Active, Done, Skipped, Failed int
	// Begun counts those that have been begun or skipped, and Versions the configs that wrote to standard output.
	Begun, Versions int

	playing int
	// waitingWeight is that of the waiting files.
	waitingWeight int64
}

// take notes where an input is now, and counts it there alone. It needs the lock.
func (q *Queue) take(in *inputs.Input, now taken) {
	count := func(t taken, sign int) {
		totals := &q.batch.totals
		switch t.state {
		case done:
			q.counts.Done, totals.Done = q.counts.Done+sign, totals.Done+sign
		case skipped:
			q.counts.Skipped, totals.Skipped = q.counts.Skipped+sign, totals.Skipped+sign
		case failed:
			q.counts.Failed, totals.Failed = q.counts.Failed+sign, totals.Failed+sign
		}
		if t.warned {
			totals.Warned += sign
		}
	}
	count(q.taken[nameOf(in)], -1)
	count(now, +1)
	q.taken[nameOf(in)] = now
}

// weight is an input's share of the work, as far as that is known without opening it.
func weight(in *inputs.Input) int64 { return max(1, in.Size()) }

// NewQueue adds an empty queue. Earlier ones go first.
func (b *Batch) NewQueue() *Queue {
	q := &Queue{batch: b, taken: map[string]taken{}, unrecorded: map[string]*inputs.Input{}, growing: map[string]sighting{}}
	q.packer.queue = q
	b.locked(func() { b.queues = append(b.queues, q) })
	return q
}

// Set replaces the files that wait. Those that have begun end as they began, and are then
// redone if the work has changed. With no files, the queue comes to rest.
func (q *Queue) Set(w Work) {
	q.batch.mu.Lock()
	defer q.batch.mu.Unlock()
	q.set(w)
	q.batch.dispatch()
}

func (q *Queue) set(w Work) {
	b := q.batch
	if q.stopSurvey != nil {
		q.stopSurvey()
	}
	before := q.pass
	q.pass, q.stopSurvey, q.deferred, q.unlisted = nil, nil, nil, nil
	q.setWaiting(nil)
	if len(w.Files) == 0 {
		return
	}
	q.recordedAs = w.RecordedAs
	p := newPass(w)
	var candidates []*inputs.Input
	for _, in := range w.Files {
		if q.isUnderWay(nameOf(in)) {
			q.deferred = append(q.deferred, nameOf(in))
		} else if q.mayDo(p, in) {
			candidates = append(candidates, in)
		}
	}
	if !b.Watch {
		q.setWaiting(candidates)
	}
	ctx, stop := context.WithCancel(b.ctx)
	q.edited = before == nil || before.Pipeline != p.Pipeline
	q.pass, q.stopSurvey = p, stop
	b.spawn(func() {
		defer stop()
		q.survey(ctx, p, candidates)
	})
}

// isUnderWay also looks at other queues: a pipeline that was removed and put back has a new one, while the old ends its files.
func (q *Queue) isUnderWay(name string) bool {
	return slices.ContainsFunc(q.batch.queues, func(other *Queue) bool { return other.recordedAs == q.recordedAs && other.unrecorded[name] != nil })
}

// mayDo reports whether an input is this task's, and yet to be looked at under a pass. Frames on
// standard output cannot be taken back, so there an edit is only for the rest. It needs the lock.
func (q *Queue) mayDo(p *pass, in *inputs.Input) bool {
	before := q.taken[nameOf(in)]
	return q.batch.Task.Takes(nameOf(in)) &&
		(before.state == untouched || q.batch.Watch || !p.has(sink.Stdout) && in.Err == nil && before.version != workVersion(p, in))
}

// nameOf also serves a path that gave no input, and so has no name.
func nameOf(in *inputs.Input) string {
	if in.Name == "" {
		return "\x00" + in.Source()
	}
	return in.Name
}

func (q *Queue) setWaiting(waiting []*inputs.Input) {
	q.waiting, q.counts.waitingWeight = waiting, 0
	for _, in := range waiting {
		q.counts.waitingWeight += weight(in)
	}
}

// Next returns the first of some files that the queue would still do, or nil.
func (q *Queue) Next(files []*inputs.Input) *inputs.Input {
	q.batch.mu.Lock()
	defer q.batch.mu.Unlock()
	for _, in := range files {
		if in.Err == nil && q.batch.Task.Takes(in.Name) && (q.taken[in.Name].state == untouched || q.batch.Watch) {
			return in
		}
	}
	return nil
}

// Unrecorded returns the inputs that are under way, whose names the records may not know.
func (q *Queue) Unrecorded() (list []*inputs.Input) {
	q.batch.mu.Lock()
	defer q.batch.mu.Unlock()
	for _, in := range q.unrecorded {
		if in.Name != "" {
			list = append(list, in)
		}
	}
	return list
}

// Counts returns the counts so far.
func (q *Queue) Counts() Counts {
	q.batch.mu.Lock()
	defer q.batch.mu.Unlock()
	c := q.counts
	c.Waiting, c.Active, c.Begun, c.Versions = len(q.waiting), len(q.unrecorded), len(q.taken), len(q.streamed)
	return c
}

// AtRest reports whether the queue has nothing to do.
func (q *Queue) AtRest() bool {
	q.batch.mu.Lock()
	defer q.batch.mu.Unlock()
	return q.stopSurvey == nil && len(q.waiting) == 0 && len(q.unrecorded) == 0
}

// dispatch starts as many tasks as there is room for. It needs the lock.
func (b *Batch) dispatch() {
	if b.ctx.Err() != nil {
		return
	}
	waiting := 0
	for _, q := range b.queues {
		// Pipelines go in order, and the records must know all their inputs before one takes a path.
		if waiting += len(q.waiting); q.stopSurvey != nil && q.edited {
			return
		}
	}
	for _, q := range b.queues {
		for ; b.hasRoom() && q.ready(); waiting-- {
			// The last inputs get the cores that no other input is left to use.
			t := q.begin(decode.Threads(min(b.limit, waiting)))
			b.playing[t] = true
			b.spawn(t.run)
		}
		if q.unflushed && q.stopSurvey == nil && len(q.waiting) == 0 && q.packer.next == q.sequence {
			q.unflushed = false
			b.spawn(q.flush)
		}
		if q.deferred != nil && q.stopSurvey == nil && len(q.waiting) == 0 && len(q.unrecorded) == 0 && !slices.ContainsFunc(q.deferred, q.isUnderWay) {
			q.set(q.pass.Work)
		}
	}
}

// hasRoom lets another file start in place of one that NVDEC has left to the cores, until
// both the cores and the GPUs have their share.
func (b *Batch) hasRoom() bool {
	if len(b.playing) < b.limit {
		return true
	}
	onGPU := 0
	for t := range b.playing {
		if !t.progress.LeftGPU {
			onGPU++
		}
	}
	return onGPU < b.gpuJobs && len(b.playing) < b.gpuJobs+min(backend.Cores, maxCPUJobs)
}

func (q *Queue) ready() bool {
	return q.stopSurvey == nil && len(q.waiting) > 0 && q.packer.hasRoom() && (q.counts.playing == 0 || !q.writesStdout(q.pass))
}

func (q *Queue) writesStdout(p *pass) bool { return p.has(sink.Stdout) && q.batch.Receiver == nil }

func (q *Queue) begin(threads int) *task {
	in := q.waiting[0]
	t := &task{queue: q, pass: q.pass, input: in, threads: threads, sequence: q.sequence}
	q.waiting, q.counts.waitingWeight = q.waiting[1:], q.counts.waitingWeight-weight(in)
	q.take(in, taken{state: begun})
	q.unrecorded[nameOf(in)] = in
	q.sequence, q.unflushed, q.counts.playing = q.sequence+1, true, q.counts.playing+1
	if q.pass.has(sink.Stdout) && !q.batch.Watch && !slices.Contains(q.streamed, q.pass.fingerprint) {
		q.streamed = append(q.streamed, q.pass.fingerprint)
	}
	return t
}

// flush closes the last shards, and brings the records up to date.
func (q *Queue) flush() {
	b := q.batch
	q.packer.closeAll()
	for _, book := range b.allBooks() {
		b.Halt(nil, book.Flush(b.ctx))
	}
	if b.Prune {
		b.Halt(nil, q.prune())
	}
}

// prune comes after the work, so that a run which is stopped removes nothing. Nor does one in which
// an input has failed, as that may be the successor of one that is gone, or a folder that is not mounted.
func (q *Queue) prune() error {
	b := q.batch
	q.surveying.Lock()
	defer q.surveying.Unlock()
	var p *pass
	var keys []records.Key
	var anyFailed bool
	b.locked(func() { p, keys, anyFailed = q.pass, q.unlisted, q.counts.Failed > 0 })
	if keys == nil || b.ctx.Err() != nil {
		return nil
	} else if anyFailed || p.HasEmpty || slices.ContainsFunc(p.Files, func(in *inputs.Input) bool { return in.Err != nil }) {
		if !q.saidNoPrune {
			b.listener.Log(nil, "warning", "nothing is pruned while an input fails, or a folder is missing or empty")
		}
		q.saidNoPrune = true
		return nil
	}
	files, err := p.book.Prune(b.ctx, keys, func(path string) bool { return b.isInput(p, path) })
	if err == nil {
		b.locked(func() {
			q.unlisted, b.totals.Pruned, b.totals.PrunedFiles = nil, b.totals.Pruned+len(keys), b.totals.PrunedFiles+files
		})
	}
	return err
}
