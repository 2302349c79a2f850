package batch

import (
	"context"
	"slices"
	"sync"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/batch/worker"
	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/records"
)

// verdict is what a survey finds of an input.
type verdict uint8

const (
	due verdict = iota
	complete
	// unchanged is as this run has already found it, and growing is not yet all there.
	unchanged
	growing
)

// survey asks the records which of a pass's candidates need doing, and lets the queue begin on those.
func (q *Queue) survey(ctx context.Context, p *pass, candidates []*inputs.Input) {
	b := q.batch
	q.surveying.Lock()
	defer q.surveying.Unlock()
	var err error
	if p.book, err = b.Book(p.folder); err != nil {
		b.Halt(nil, err)
		return
	}
	p.examiner = p.book.Examiner(p.RecordedAs, p.ownLocations())
	s := &surveyor{Queue: q, pass: p, ctx: trusting(ctx, p.Pipeline), verdicts: make([]verdict, len(candidates))}
	if b.Watch {
		s.versions = make([]version, len(candidates))
	}
	unlisted := p.findUnlisted(candidates)
	inputs.InParallel(ctx, len(candidates), func(i int) { s.verdicts[i] = s.examine(i, candidates[i]) })
	if ctx.Err() != nil {
		return
	}
	for i, step := range records.Plan(s.recorded, b.Force) {
		p.book.MarkStale(s.recorded[i].Earlier, step.Replaces != nil)
		if verdict := &s.verdicts[s.indices[i]]; !step.Skip {
			*verdict = due
		} else if *verdict == due {
			*verdict = complete
		}
	}
	var waiting []*inputs.Input
	for i, in := range candidates {
		if s.verdicts[i] == due {
			waiting = append(waiting, in)
		}
	}
	limit := b.suitLimit(ctx, p, len(waiting))
	b.mu.Lock()
	defer b.mu.Unlock()
	if ctx.Err() != nil {
		return
	}
	for i, in := range candidates {
		if s.verdicts[i] == complete {
			s.skip(i, in)
		}
	}
	q.setWaiting(waiting)
	q.unlisted, q.unflushed = unlisted, q.unflushed || b.Prune && unlisted != nil
	q.stopSurvey, b.limit, b.gpuJobs = nil, max(b.limit, limit), max(b.gpuJobs, limit)
}

// findUnlisted returns the recorded inputs that the pass does not have. It also tells the records of its
// files that are not candidates, as examine does of those that are.
func (p *pass) findUnlisted(candidates []*inputs.Input) []records.Key {
	for _, in := range p.Files {
		if len(candidates) > 0 && candidates[0] == in { // they are in the files' order
			candidates = candidates[1:]
		} else {
			p.examiner.List(in.Name)
		}
	}
	names := sync.OnceValue(func() map[string]bool {
		names := make(map[string]bool, len(p.Files))
		for _, in := range p.Files {
			names[in.Name] = true
		}
		return names
	})
	return p.book.Unlisted(p.RecordedAs, func(name string) bool { return names()[name] || slices.Contains(p.Live, name) })
}

type surveyor struct {
	*Queue
	pass     *pass
	ctx      context.Context
	verdicts []verdict
	// versions is set where the batch watches.
	versions []version
	// mu guards the queue's growing, and recorded, which has the candidates with earlier output. Indices has the place of each.
	mu       sync.Mutex
	recorded []records.Listed
	indices  []int
}

// skip needs the batch's lock. An input that this run has done does not count as skipped too.
func (s *surveyor) skip(i int, in *inputs.Input) {
	now := taken{version: workVersion(s.pass, in), state: skipped, warned: s.pass.book.HasWarnings(s.pass.key(in))}
	if s.versions != nil {
		now.version = s.versions[i]
	}
	if s.taken[in.Name].state == done {
		now.state = done
	}
	s.take(in, now)
}

// examine leaves it to the plan whether an input with earlier output is due. One that cannot be looked at is, so that it fails in its turn.
func (s *surveyor) examine(i int, in *inputs.Input) verdict {
	p, b := s.pass, s.batch
	listed := records.Listed{Earlier: p.examiner.List(in.Name)}
	if listed.Earlier == nil && !b.Watch {
		return due
	}
	plan := func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.recorded, s.indices = append(s.recorded, listed), append(s.indices, i)
	}
	var before taken
	b.locked(func() { before = s.taken[nameOf(in)] })
	info, err := in.Stat(s.ctx)
	if b.Watch {
		s.versions[i] = versionOf(p, in, info)
		if before.version == s.versions[i] {
			if before.state != failed && listed.Earlier != nil && listed.Earlier[0].Shards != nil {
				listed.Earlier[0].Current = true
				plan()
			}
			return unchanged
		} else if err == nil && before.source != s.versions[i].source && s.isGrowing(in, info) {
			return growing
		}
	}
	if listed.Earlier == nil || err != nil {
		return due
	}
	stages, fingerprint, err := p.resolve(in)
	if err == nil {
		err = p.examiner.Examine(s.ctx, listed.Earlier, in, info, func(jpeg bool) string {
			if jpeg {
				return stages.JPEGFingerprint(fingerprint)
			}
			return fingerprint
		})
	}
	if err == nil {
		listed.Again = !p.resumes() || b.Force && before.state == untouched
		plan()
	}
	return due
}

// One input keeps one decode engine busy, and the largest GPUs have seven or eight.
const jobsPerGPU = 8

// suitLimit returns how many jobs the GPUs can use, where that may be more than the cores can.
func (b *Batch) suitLimit(ctx context.Context, p *pass, waiting int) int {
	if b.Jobs > 0 || waiting <= min(backend.Cores, maxCPUJobs) || p.Stages[0].Value("backend") == backend.CPU.String() {
		return 0
	}
	gpus := b.pool.GPUs(ctx)
	if !worker.ChoosesDevice(p.Pipeline) {
		gpus = min(gpus, 1)
	}
	return gpus * jobsPerGPU
}
