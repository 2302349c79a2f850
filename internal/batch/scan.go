package batch

import (
	"context"
	"hash/maphash"
	"sync"
	"time"

	"github.com/framepipe/framepipe/internal/address"
	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/batch/worker"
	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/records"
	"github.com/framepipe/framepipe/internal/records/index"
	"github.com/framepipe/framepipe/internal/records/plan"
	"github.com/framepipe/framepipe/internal/report/events"
	"github.com/framepipe/framepipe/internal/storage"
	"github.com/framepipe/framepipe/internal/watch"
)

// verdict is what a scan finds about an input.
type verdict uint8

const (
	due verdict = iota
	complete
	// ignored is an input that has not changed since this run last saw it, or that is still growing.
	ignored
)

// scanner checks the candidates of a pass against the records, in parallel.
type scanner struct {
	*Queue
	pass *pass
	// verdicts and versions have an element for each candidate.
	verdicts []verdict
	versions []version

	// mu guards the rest.
	mu sync.Mutex
	// recorded are the candidates with earlier output, and indices their places among all candidates.
	recorded []plan.Input
	indices  []int
}

// scan finds the candidates that need work, and lets the queue start on them.
func (q *Queue) scan(ctx context.Context, p *pass, candidates []*inputs.Input) {
	b := q.batch
	q.scanning.Lock()
	defer q.scanning.Unlock()
	var err error
	if p.store, err = b.open(p.folder); err != nil {
		b.haltOn(nil, err)
		return
	}
	ctx = storage.WithCertificate(ctx, p.source.Certificate)
	s, unlisted := q.decide(ctx, p, p.store.Index, candidates)
	if ctx.Err() != nil {
		return
	}
	var waiting []*inputs.Input
	for i, in := range candidates {
		if s.verdicts[i] == due {
			waiting = append(waiting, in)
		}
	}
	if b.Shuffle != nil {
		inputs.Shuffle(waiting, *b.Shuffle)
	}
	gpuJobs := b.countGPUJobs(ctx, p, len(waiting))
	b.mu.Lock()
	defer b.mu.Unlock()
	if ctx.Err() != nil {
		return
	}
	for i, in := range candidates {
		if s.verdicts[i] != complete {
			continue
		}
		now := status{version: s.versions[i], state: skipped, warned: p.store.Index.Get(p.key(in)).Warned}
		if q.status[in.Name].state == done { // It must not count as skipped too.
			now.state = done
		} else if q.status[in.Name].state != skipped {
			b.Events.Input(p.Name, identify(in), events.Skipped, "")
		}
		q.setStatus(in, now)
	}
	q.setWaiting(waiting)
	q.unlisted, q.unflushed = unlisted, q.unflushed || q.edited || b.Prune && unlisted != nil
	q.stopScan, b.limit, b.gpuJobs = nil, max(b.limit, gpuJobs), max(b.gpuJobs, gpuJobs)
}

// decide gives each candidate its verdict, and returns the recorded inputs that the pass does not have.
func (q *Queue) decide(ctx context.Context, p *pass, recorded *index.Index, candidates []*inputs.Input) (*scanner, []records.Key) {
	p.checker = recorded.Checker(p.RecordedAs, p.ownLocations())
	unlisted := p.checker.List(p.Files, p.Live, q.batch.Task)
	s := &scanner{Queue: q, pass: p, verdicts: make([]verdict, len(candidates)), versions: make([]version, len(candidates))}
	inputs.InParallel(ctx, len(candidates), func(i int) { s.verdicts[i] = s.check(ctx, i, candidates[i]) })
	if ctx.Err() != nil {
		return s, nil
	}
	for i, step := range plan.DecideAll(s.recorded, q.batch.Force) {
		recorded.SetStale(s.recorded[i].Prior, step.Replaces != nil)
		if verdict := &s.verdicts[s.indices[i]]; !step.Skip {
			*verdict = due
		} else if *verdict == due {
			*verdict = complete
		}
	}
	return s, unlisted
}

// check returns a first verdict, which the plan may change for an input with earlier output.
// An input that cannot be checked is due, so that it fails in its turn.
func (s *scanner) check(ctx context.Context, i int, in *inputs.Input) verdict {
	p, b := s.pass, s.batch
	prior := p.checker.Prior(in.Name)
	if prior == nil && !b.Watch {
		return due
	}
	addToPlan := func(redo bool) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.recorded, s.indices = append(s.recorded, plan.Input{Prior: prior, Redo: redo}), append(s.indices, i)
	}
	var before status
	b.locked(func() { before = s.status[nameOf(in)] })
	info, err := in.Stat(ctx)
	s.versions[i] = b.versionOf(p, in, info)
	switch {
	case b.Watch && before.version == s.versions[i]:
		if before.state != failed && prior != nil && prior[0].Shards != nil { // It is redone if another input in its shard is.
			prior[0].Current = true
			addToPlan(false)
		}
		return ignored
	case b.Watch && err == nil && before.source != s.versions[i].source && s.isGrowing(in, info):
		return ignored
	case prior == nil || err != nil:
		return due
	}
	stages, fingerprint, err := p.resolve(in)
	if err == nil {
		err = p.checker.Check(ctx, prior, in, info, func(jpeg bool) string {
			if jpeg {
				return stages.JPEGFingerprint(fingerprint)
			}
			return fingerprint
		})
	}
	if err == nil {
		addToPlan(!p.resumes || b.Force && before.state == untouched)
	}
	return due
}

// countGPUJobs returns how many jobs the GPUs can use, or 0 if that cannot be more than the cores can.
func (b *Batch) countGPUJobs(ctx context.Context, p *pass, waiting int) int {
	// One input keeps one decode engine busy, and the largest GPUs have seven or eight.
	const jobsPerGPU = 8
	if b.Jobs > 0 || waiting <= CPUJobs() || p.source.Choice == backend.CPU {
		return 0
	}
	gpus := b.pool.GPUs(ctx)
	if !worker.ChoosesDevice(p.Pipeline) {
		gpus = min(gpus, 1)
	}
	return gpus * jobsPerGPU
}

// version tells whether an input, or what is to be made of it, has changed.
type version struct {
	// source is zero if the file cannot be found.
	source, work uint64
}

var versionSeed = maphash.MakeSeed()

// versionOf hashes the work for an input, and its source too if the batch watches.
func (b *Batch) versionOf(p *pass, in *inputs.Input, info storage.Info) (v version) {
	type source struct {
		key            string
		size, modified int64
	}
	type work struct{ fingerprint, output, labels string }
	if b.Watch && info != (storage.Info{}) {
		v.source = maphash.Comparable(versionSeed, source{in.Key(), info.Size, info.Modified.UnixNano()})
	}
	v.work = maphash.Comparable(versionSeed, work{p.jpegFingerprint, p.Config.Output, string(in.Row.LabelsJSON())})
	return v
}

// sighting is when a file was first seen with its present size and time.
type sighting struct {
	info  storage.Info
	since time.Time
}

const (
	// stillFor is how long a new file must stay unchanged.
	stillFor = 2 * time.Second
	// longAgo is the age at which a file is taken at once. It allows for a file server whose clock is behind.
	longAgo = time.Minute
)

// isGrowing reports whether a file may still be being written. Remote objects appear atomically.
func (s *scanner) isGrowing(in *inputs.Input, info storage.Info) bool {
	if address.IsURL(in.Location) {
		return false
	}
	stored, known := s.growing.Load(in.Name)
	seen, _ := stored.(sighting)
	old := !known && time.Since(info.Modified) > longAgo
	if !old && (seen.info.Size != info.Size || !seen.info.Modified.Equal(info.Modified)) {
		seen = sighting{info, time.Now()}
		s.growing.Store(in.Name, seen)
	}
	if !old && time.Since(seen.since) < stillFor || watch.IsBeingWritten(in.Location) {
		return true
	}
	s.growing.Delete(in.Name)
	return false
}
