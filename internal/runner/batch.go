package runner

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/decode"
	"github.com/framepipe/framepipe/internal/gstx"
)

// job is one file of one pipeline. It ends under the edition that it began with.
type job struct {
	input
	track   *track
	edition *edition
	threads int
	// stop is set where the source is a stock one.
	stop context.CancelFunc
	// pipeline is set while it plays.
	pipeline *gstx.Pipeline
}

// batch works through the inputs that are not live, several at a time.
type batch struct {
	limit, workers int
	jobs           []*job
	done, failed   int
	// finishedSize is the bytes of the inputs that are done or failed.
	finishedSize int64
}

func (r *Runner) waiting() (count int) {
	for _, t := range r.tracks {
		count += len(t.waiting)
	}
	return count
}

// One input keeps one decode engine busy, and the largest GPUs have seven or eight.
const gpuJobs, maxDefaultJobs = 8, 16

func defaultJobs(source config.Stage, inputs int) int {
	jobs := min(backend.Cores, maxDefaultJobs)
	device, _ := strconv.Atoi(source.Value("device"))
	if jobs < min(inputs, gpuJobs) && source.Value("backend") != backend.CPU.String() && decode.CheckGPU(device) == nil {
		return gpuJobs
	}
	return jobs
}

// hire starts as many workers as the waiting files can use. A stock source, which may
// never end, gets one of its own. The caller holds the lock.
func (r *Runner) hire(ctx context.Context) {
	for _, t := range r.tracks {
		if len(t.waiting) > 0 && !t.TakesInputs() {
			j := r.begin(t)
			ctx, stop := context.WithCancel(ctx)
			j.stop = stop
			r.working.Go(func() {
				defer r.wake()
				defer stop()
				r.do(ctx, j)
			})
		}
	}
	first := r.nextTrack()
	if first == nil {
		return
	}
	waiting := r.waiting()
	r.batch.limit = cmp.Or(r.options.Jobs, defaultJobs(first.Stages[0], waiting))
	for range min(waiting, r.batch.limit-r.batch.workers) {
		r.batch.workers++
		r.working.Go(func() { r.work(ctx) })
	}
	r.progress.show()
}

// stopStockJobs is for a track that the config no longer has.
func (r *Runner) stopStockJobs(t *track) {
	for _, j := range r.batch.jobs {
		if j.track == t && j.stop != nil {
			j.stop()
		}
	}
}

func (r *Runner) nextTrack() *track {
	if i := slices.IndexFunc(r.tracks, func(t *track) bool { return len(t.waiting) > 0 }); i >= 0 {
		return r.tracks[i]
	}
	return nil
}

func (r *Runner) work(ctx context.Context) {
	defer r.wake()
	for j := r.nextJob(ctx); j != nil; j = r.nextJob(ctx) {
		r.do(ctx, j)
	}
}

func (r *Runner) do(ctx context.Context, j *job) {
	err := j.err
	if err == nil {
		err = r.playFile(ctx, j)
	}
	interrupted := err != nil && ctx.Err() != nil
	if err != nil && !interrupted {
		r.log.about(j.input, "error", err.Error())
	}
	r.locked(func() { r.finishJob(j, err, interrupted) })
}

// nextJob returns nil, and counts the worker out, if there is nothing more to do.
func (r *Runner) nextJob(ctx context.Context) *job {
	r.mu.Lock()
	defer r.mu.Unlock()
	t := r.nextTrack()
	if t == nil || ctx.Err() != nil {
		r.batch.workers--
		return nil
	}
	return r.begin(t)
}

func (r *Runner) begin(t *track) *job {
	// The last inputs get the cores that no other input is left to use.
	j := &job{input: t.waiting[0], track: t, edition: t.edition, threads: decode.Threads(max(1, min(r.batch.limit, r.waiting())))}
	t.waiting, t.waitingSize, t.begun[j.key] = t.waiting[1:], t.waitingSize-j.size, true
	t.active++
	if !slices.ContainsFunc(t.versions, func(stages []config.Stage) bool { return config.SameStages(stages, t.Stages) }) {
		t.versions = append(t.versions, t.Stages)
	}
	r.batch.jobs = append(r.batch.jobs, j)
	return j
}

func (r *Runner) finishJob(j *job, err error, interrupted bool) {
	r.batch.jobs = slices.DeleteFunc(r.batch.jobs, func(other *job) bool { return other == j })
	j.track.active--
	switch {
	case interrupted:
		j.track.waiting = append(j.track.waiting, j.input)
		return
	case err != nil:
		j.track.failed, r.batch.failed = j.track.failed+1, r.batch.failed+1
	default:
		j.track.done, r.batch.done = j.track.done+1, r.batch.done+1
	}
	r.batch.finishedSize += j.size
}

func (r *Runner) playFile(ctx context.Context, j *job) error {
	b, err := buildWhole(j.edition.Pipeline, j.values(j.threads), false)
	if err != nil {
		return err
	}
	defer b.Close()
	b.eachFramesink(r.written.Join)
	observer := r.observe(j.edition, j.input, b)
	r.locked(func() { j.pipeline = b.Pipeline })
	defer r.locked(func() { j.pipeline = nil })
	b.Start()
	return b.Wait(ctx, observer)
}
