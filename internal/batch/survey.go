package batch

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/records"
	"github.com/framepipe/framepipe/internal/storage"
	"github.com/framepipe/framepipe/internal/worker"
)

// verdict is what a survey finds of an input.
type verdict uint8

const (
	// fresh has no output to be retired, and unusable will fail before its output is touched.
	fresh verdict = iota
	unusable
	stale
	complete
	// unchanged is as this run has already found it, and growing is not yet all there.
	unchanged
	growing
)

// survey finds which of a pass's candidates need doing, and lets the queue begin on those.
func (q *Queue) survey(ctx context.Context, p *pass, candidates []*inputs.Input) {
	b := q.batch
	q.retiring.Lock()
	defer q.retiring.Unlock()
	var err error
	if p.book, err = b.Book(p.folder); err != nil {
		b.Halt(nil, err)
		return
	}
	p.distinct = p.distinct && p.book.HasOnly(p.RecordedAs) &&
		!slices.ContainsFunc(p.Files, func(in *inputs.Input) bool {
			return storage.IsRemote(in.Key()) && strings.HasPrefix(in.Key(), p.folder)
		})
	s := &surveyor{Queue: q, pass: p, ctx: ctx, verdicts: make([]verdict, len(candidates)), shards: map[int][]string{}}
	p.mayGo, p.othersStale = map[string]bool{}, map[string]*inputs.Input{}
	s.listOthers(candidates)
	if b.Watch {
		s.versions = make([]version, len(candidates))
	}
	inParallel(ctx, len(candidates), func(i int) { s.verdicts[i] = s.judge(i, candidates[i]) })
	s.addMates()

	var waiting []*inputs.Input
	for i, in := range candidates {
		p.book.Doom(p.key(in), s.verdicts[i] == stale)
		switch s.verdicts[i] {
		case stale:
			p.stale, p.mayGo[in.Name] = append(p.stale, p.key(in)), true
			fallthrough
		case fresh, unusable:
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
			if _, known := q.taken[in.Name]; !known {
				q.counts.Skipped, b.totals.Skipped = q.counts.Skipped+1, b.totals.Skipped+1
			}
			q.taken[in.Name] = s.version(i)
			q.noteFingerprint(p)
		}
	}
	q.setWaiting(waiting)
	q.stopSurvey, b.limit, b.gpuJobs = nil, max(b.limit, limit), max(b.gpuJobs, limit)
}

// inParallel suits work that mostly waits for a file server.
func inParallel(ctx context.Context, count int, work func(i int)) {
	const atOnce = 32
	var next atomic.Int64
	var all sync.WaitGroup
	for range min(count, atOnce) {
		all.Go(func() {
			for i := int(next.Add(1)) - 1; i < count && ctx.Err() == nil; i = int(next.Add(1)) - 1 {
				work(i)
			}
		})
	}
	all.Wait()
}

type surveyor struct {
	*Queue
	pass     *pass
	ctx      context.Context
	verdicts []verdict
	// versions is set where the batch watches.
	versions []version
	// mu guards the queue's growing, and shards, which has those of each candidate that is in any.
	mu     sync.Mutex
	shards map[int][]string
	// present remembers, by path, whether a shard is there.
	present sync.Map
}

func (s *surveyor) version(i int) version {
	if s.versions == nil {
		return version{}
	}
	return s.versions[i]
}

// listOthers tells the records of the files that are not candidates, as judge does of those that are.
// Where another task is sure to redo one, it is spared the work of taking that one out of a shard.
func (s *surveyor) listOthers(candidates []*inputs.Input) {
	p, b := s.pass, s.batch
	for _, in := range p.Files {
		if len(candidates) > 0 && candidates[0] == in { // they are in the files' order
			candidates = candidates[1:]
		} else if entry, _ := p.book.List(p.key(in)); entry.Shards != nil && !b.Task.Takes(in.Name) {
			if fingerprint, err := p.recordedFingerprint(in, entry); err == nil && fingerprint != entry.Config {
				p.othersStale[in.Name] = in
			}
		}
	}
}

func (s *surveyor) judge(i int, in *inputs.Input) verdict {
	p, b := s.pass, s.batch
	entry, _ := p.book.List(p.key(in))
	if entry.Shards != nil {
		s.mu.Lock()
		s.shards[i] = entry.Shards
		s.mu.Unlock()
	}
	if !entry.HasOutput && !b.Watch {
		return fresh
	}
	info, err := s.stat(s.ctx, p, in)
	isNew := true
	if b.Watch {
		var before version
		var known bool
		b.locked(func() { before, known = s.taken[nameOf(in)] })
		isNew, s.versions[i] = !known, versionOf(p, in, info)
		if before == s.versions[i] {
			return unchanged
		} else if err == nil && before.source != s.versions[i].source && s.isGrowing(in, info) {
			return growing
		}
	}
	if !entry.HasOutput {
		return fresh
	} else if err != nil {
		return unusable
	}
	fingerprint, err := p.recordedFingerprint(in, entry)
	if err != nil {
		return unusable
	}
	source, urlHash := in.Recorded()
	if entry.Status == records.Done && p.resumes() && (!b.Force || !isNew) && entry.Config == fingerprint &&
		entry.Source == source && entry.Key == urlHash && entry.Size == info.Size && entry.Modified.Equal(info.Modified) &&
		entry.Labels == inputs.HashLabels(in.Row.LabelsJSON()) && s.isThere(entry) {
		return complete
	}
	return stale
}

var errUnreachable = errors.New("the server does not answer for it as it did before; its output is kept, unless you give --force")

// stat fails for a URL that was there and now tells nothing, as it could not be done again.
func (q *Queue) stat(ctx context.Context, p *pass, in *inputs.Input) (storage.Info, error) {
	info, err := in.Stat(ctx)
	if err == nil && info == (storage.Info{}) && !q.batch.Force {
		if entry, _ := p.book.List(p.key(in)); entry.Status == records.Done && (entry.Size > 0 || !entry.Modified.IsZero()) {
			return info, errUnreachable
		}
	}
	return info, err
}

func (s *surveyor) isThere(entry records.Entry) bool {
	exists := func(recorded string) bool {
		_, err := storage.Stat(s.ctx, s.pass.book.Resolve(recorded))
		return !errors.Is(err, fs.ErrNotExist)
	}
	for _, shard := range entry.Shards {
		there, known := s.present.Load(shard)
		if !known {
			there, _ = s.present.LoadOrStore(shard, exists(shard))
		}
		if there == false {
			return false
		}
	}
	for _, path := range entry.Witnesses {
		if !exists(path) {
			return false
		}
	}
	return true
}

// addMates makes stale the inputs that share a shard with one that is.
func (s *surveyor) addMates() {
	redone := map[string]bool{}
	for i, shards := range s.shards {
		for _, shard := range shards {
			redone[shard] = redone[shard] || s.verdicts[i] == stale
		}
	}
	for i, shards := range s.shards {
		// One whose source has gone would lose its samples.
		if v := s.verdicts[i]; (v == complete || v == unchanged && s.versions[i].source != 0) &&
			slices.ContainsFunc(shards, func(shard string) bool { return redone[shard] }) {
			s.verdicts[i] = stale
		}
	}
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
