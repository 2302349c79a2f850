package batch

import (
	"context"
	"maps"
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
	// retiring lets one survey or retirement go at a time, and guards growing.
	retiring sync.Mutex
	growing  map[string]sighting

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
	taken      map[string]version
	unrecorded map[string]*inputs.Input
	// unflushed is set from the first task until the queue has come to rest.
	unflushed bool
	sequence  int
	counts    Counts
	// fingerprints are those of the passes that files were begun under.
	fingerprints []string
}

// Counts say where a queue's files are.
type Counts struct {
	Waiting, Active, Done, Skipped, Failed int
	// Begun counts those that an edit does not reach, and Versions the configs that the output was done under.
	Begun, Versions int

	playing int
	// waitingWeight is that of the waiting files.
	waitingWeight int64
}

// weight is an input's share of the work, as far as that is known without opening it.
func weight(in *inputs.Input) int64 { return max(1, in.Size()) }

// NewQueue adds an empty queue. Earlier ones go first.
func (b *Batch) NewQueue() *Queue {
	q := &Queue{batch: b, taken: map[string]version{}, unrecorded: map[string]*inputs.Input{}, growing: map[string]sighting{}}
	q.packer.queue = q
	b.locked(func() { b.queues = append(b.queues, q) })
	return q
}

// Set replaces the files that wait. Those that have begun end as they began, and are
// looked at again only if the batch watches. With no files, the queue comes to rest.
func (q *Queue) Set(w Work) {
	b := q.batch
	b.mu.Lock()
	defer b.mu.Unlock()
	if q.stopSurvey != nil {
		q.stopSurvey()
	}
	before := q.pass
	q.pass, q.stopSurvey = nil, nil
	if q.setWaiting(nil); len(w.Files) == 0 {
		b.dispatch()
		return
	}
	// A pipeline that was removed and put back has a new queue, while the old one ends its files.
	q.recordedAs = w.RecordedAs
	underWay := map[string]*inputs.Input{}
	for _, other := range b.queues {
		if other.recordedAs == q.recordedAs {
			maps.Copy(underWay, other.unrecorded)
		}
	}
	var candidates []*inputs.Input
	for _, in := range w.Files {
		if q.mayDo(in) && underWay[nameOf(in)] == nil {
			candidates = append(candidates, in)
		}
	}
	if !b.Watch {
		q.setWaiting(candidates)
	}
	ctx, stop := context.WithCancel(b.ctx)
	p := newPass(w)
	q.edited = before == nil || before.Pipeline != p.Pipeline
	q.pass, q.stopSurvey = p, stop
	b.spawn(func() {
		defer stop()
		q.survey(ctx, p, candidates)
	})
}

// mayDo reports whether an input is this task's, and yet to be looked at. It needs the lock.
func (q *Queue) mayDo(in *inputs.Input) bool {
	_, taken := q.taken[nameOf(in)]
	return (!taken || q.batch.Watch) && q.batch.Task.Takes(nameOf(in))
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
		if in.Err == nil && q.mayDo(in) {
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
	c.Waiting, c.Active, c.Begun, c.Versions = len(q.waiting), len(q.unrecorded), len(q.taken), len(q.fingerprints)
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
		// Pipelines go in order, and one may need paths that another is about to give up.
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
	q.taken[nameOf(in)], q.unrecorded[nameOf(in)] = version{}, in
	q.sequence, q.unflushed, q.counts.playing = q.sequence+1, true, q.counts.playing+1
	q.noteFingerprint(q.pass)
	return t
}

func (q *Queue) noteFingerprint(p *pass) {
	if !q.batch.Watch && !slices.Contains(q.fingerprints, p.fingerprint) {
		q.fingerprints = append(q.fingerprints, p.fingerprint)
	}
}

// flush closes the last shards, and tidies the records.
func (q *Queue) flush() {
	b := q.batch
	q.packer.closeAll()
	b.opening.Lock()
	defer b.opening.Unlock()
	for _, book := range b.books {
		b.Halt(nil, book.Flush(b.ctx))
	}
}
