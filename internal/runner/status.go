package runner

import (
	"slices"
	"time"

	"github.com/framepipe/framepipe/internal/batch"
	"github.com/framepipe/framepipe/internal/batch/worker"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/gst/pipeline"
	"github.com/framepipe/framepipe/internal/live"
	"github.com/framepipe/framepipe/internal/report"
)

// Snapshot implements report.Provider.
func (r *Runner) Snapshot() report.Snapshot {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.status
	if r.batch == nil {
		return s
	}
	if batch.WritesInFolder(r.config) {
		s.Output = r.config.Output
	}
	s.Totals = r.totals()
	s.Packets, s.Unplanned = r.stats.Decoding()
	s.Dropped = r.stats.Dropped()
	for _, run := range r.stockRuns {
		s.StockRuns = append(s.StockRuns, run.State())
	}
	readings := r.batch.Readings()
	for _, p := range r.pipelines {
		s.Pipelines = append(s.Pipelines, p.describe(readings))
	}
	return s
}

func (p *pipelineState) describe(readings map[int]pipeline.Reading) report.Pipeline {
	files := p.queue.Counts()
	out := report.Pipeline{
		Name: p.Name, Waiting: files.Waiting, Active: files.Active, Done: files.Done + files.Skipped, Failed: files.Failed,
		Ignored: p.listing.Ignored, IgnoredExample: p.listing.IgnoredExample, StdoutVersions: files.Versions,
	}
	if p.stock != nil {
		p.stock.State().Tally(&out.Active, &out.Done, &out.Failed)
	}
	for _, in := range p.live {
		out.Live = append(out.Live, in.Status())
	}
	p.Stats.Describe(&out, readings)
	for _, in := range p.live {
		out.Stages[0].Busy += in.DecodingTime()
	}
	return out
}

// forgetRemovedInputs frees the pictures of the live inputs that the pipeline no longer has. The caller holds the lock.
func (p *pipelineState) forgetRemovedInputs() {
	var kept []frame.Input
	for _, in := range p.live {
		kept = append(kept, live.Identify(in.Listed))
	}
	p.Stats.Keep(kept)
}

// totals does not need the lock.
func (r *Runner) totals() report.Totals {
	totals, live := r.batch.Totals(), r.host.Job.Run
	totals.Frames += live.Frames.Load()
	totals.Bytes += live.Bytes.Load()
	return totals
}

// summarize ends the run's statistics. A run whose reader has left says nothing, as is usual in a shell pipeline.
func (r *Runner) summarize(halted error) *report.Summary {
	last, earlier := r.Snapshot(), r.batch.Replaced()
	for _, p := range r.pipelines {
		p.Stats.Close(nil)
	}
	if r.stdout.closed.Load() {
		return &report.Summary{InputFailed: last.Totals.Failed > 0}
	}
	last.Totals.Replaced, last.Totals.Removed = earlier.Replaced, earlier.Removed
	summary := report.Summarize(last, time.Since(last.Started))
	summary.Halted = halted
	return summary
}

// WorkerCost returns what the worker process has used, if stages are measured. It asks
// the worker, so a Snapshot that follows is up to date.
func (r *Runner) WorkerCost() worker.Cost {
	r.mu.Lock()
	files := r.batch
	r.mu.Unlock()
	if files == nil {
		return worker.Cost{}
	}
	return files.WorkerCost()
}

// Picture implements report.Provider. It returns the frame as the first branch writes it.
func (r *Runner) Picture(request report.PictureRequest) []byte {
	var g *generation
	r.locked(func() {
		if i := slices.IndexFunc(r.pipelines, func(p *pipelineState) bool { return p.Name == request.Pipeline }); i >= 0 {
			g = r.pipelines[i].generation
		}
	})
	if g == nil {
		return nil
	}
	return g.Stats.Picture(request, r.batch.Picture)
}
