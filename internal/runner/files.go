package runner

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/framepipe/framepipe/internal/batch"
	"github.com/framepipe/framepipe/internal/batch/worker"
	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/live"
	"github.com/framepipe/framepipe/internal/report"
	"github.com/framepipe/framepipe/internal/report/stats"
)

// listener implements batch.Listener.
type listener struct{ *Runner }

func (l listener) Log(in *inputs.Input, level, text string) {
	if in == nil {
		l.log.Line(level + ": " + report.Sanitize(text))
	} else {
		l.log.About(live.Identify(in), level, text)
	}
}

func (l listener) Failed(pipeline string, in *inputs.Input, cause string) {
	l.fail(pipeline, live.Identify(in), cause)
}

func (l listener) Wake() { l.wake() }

// setFiles replaces the files in a pipeline's queue. The caller holds the lock.
func (r *Runner) setFiles(p *pipelineState, files []*inputs.Input) {
	work := batch.Work{
		Pipeline: p.Pipeline, Config: r.config, Files: files, HasEmpty: p.hasEmpty,
		RecordedAs: p.listing.recordedAs, Finite: maps.Clone(p.knownFiles), Meters: p.Stats.MeterIDs(),
	}
	observer := stats.Observer{Pipeline: p.Stats}
	work.OnResult = func(result *worker.Result) {
		for _, use := range result.Uses {
			observer.Used(use.Stage, use.Use)
		}
		for _, decoding := range result.Decodings {
			observer.Decoded(decoding)
		}
		for cause, frames := range result.Dropped {
			observer.Dropped(cause, frames)
		}
	}
	for _, in := range p.live {
		work.Live = append(work.Live, in.Listed.Name)
	}
	if r.options.Narrow != nil {
		work.Pipeline, work.Files = r.options.Narrow(p.Pipeline, files)
	}
	p.files = files
	p.queue.Set(work)
	if len(files) > 0 && r.options.ShowProgress && r.hideProgress == nil {
		r.hideProgress = r.log.ShowProgress(r.status.Started, r.totals)
	}
}

// playAsFile moves a URL that has turned out to be a file's to the batch. The caller holds the lock.
func (r *Runner) playAsFile(p *pipelineState, in *live.Input) {
	in.Remove()
	p.live = slices.DeleteFunc(p.live, func(other *live.Input) bool { return other == in })
	p.knownFiles[in.Listed.Key()] = true
	p.tables = p.cameraTables(p.generation)
	r.dropTables()
	r.setFiles(p, append(slices.Clip(p.files), in.Listed))
}

// The pause between two searches for new files is a multiple of the time that the last one took.
const leastSearchPause, pausePerSearch = 500 * time.Millisecond, 5

// watchInputs searches again for the inputs of each idle pipeline. It polls, because no
// event reports what another machine writes to a shared folder or a bucket.
func (r *Runner) watchInputs(ctx context.Context) {
	for pause := leastSearchPause; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		var pipelines []*pipelineState
		r.locked(func() { pipelines = slices.Clone(r.pipelines) })
		started := time.Now()
		for _, p := range pipelines {
			if p.queue.AtRest() {
				r.searchAgain(ctx, p)
			}
		}
		pause = max(leastSearchPause, pausePerSearch*time.Since(started))
	}
}

func (r *Runner) searchAgain(ctx context.Context, p *pipelineState) {
	r.mu.Lock()
	before, c, tables := p.generation, r.config, p.tables
	r.mu.Unlock()
	now := &generation{Generation: before.Generation}
	found, err := r.find(ctx, now.Pipeline, c.Output, tables)
	if err == nil {
		now.setListing(found)
		err = r.nameListing(p, before, now, c, nil)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case p.generation != before || !slices.Contains(r.pipelines, p) || ctx.Err() != nil: // an edit came in between
	case err != nil:
		if err.Error() != p.searchProblem {
			r.log.Error(err)
		}
		p.searchProblem = err.Error()
	default:
		p.searchProblem, p.hasEmpty = "", found.HasEmpty
		for file := range p.cameraTables(now) {
			r.follow(ctx, file, before.listing.Lists[file]) // a table's first camera makes an edit
		}
		r.setFiles(p, slices.DeleteFunc(found.Inputs, func(in *inputs.Input) bool { return p.playsLive(now, in) || p.liveInput(in.Name) != nil }))
	}
}
