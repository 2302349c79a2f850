package runner

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/framepipe/framepipe/internal/batch"
	"github.com/framepipe/framepipe/internal/batch/worker"
	"github.com/framepipe/framepipe/internal/inputs"
)

// listener passes on what the batch says.
type listener struct{ *Runner }

func (l listener) Log(in *inputs.Input, level, text string) {
	if in == nil {
		l.log.line(level + ": " + shown(text))
	} else {
		l.log.about(inputOf(in), level, text)
	}
}

func (l listener) Failed(pipeline string, in *inputs.Input, cause string) {
	l.fail(pipeline, inputOf(in), cause)
}

func (l listener) Wake() { l.wake() }

// setFiles gives a track's queue the files of its edition. The caller holds the lock.
func (r *Runner) setFiles(t *track, files []*inputs.Input) {
	e := t.edition
	work := batch.Work{Pipeline: e.Pipeline, Config: r.config, Files: files, HasEmpty: t.hasEmpty, RecordedAs: e.listing.recordedAs, Heard: func(result *worker.Result) {
		o := observer{run: r, usage: e.usage}
		for _, use := range result.Uses {
			o.Used(use.Stage, use.Use)
		}
		for _, decoding := range result.Decodings {
			o.Decoded(decoding)
		}
	}}
	work.Finite = maps.Clone(t.finite)
	for _, l := range t.lanes {
		work.Live = append(work.Live, l.input.Name)
	}
	if r.options.Measure {
		work.Meters = map[string]int{}
		for name, usage := range e.usage {
			work.Meters[name] = usage.number
		}
	}
	t.files = files
	if t.queue.Set(work); len(files) > 0 {
		r.progress.show()
	}
}

// A search for new files follows the last after a pause that grows with the time that it took.
const leastSearchPause, pausePerSearch = 500 * time.Millisecond, 5

// watchInputs searches again for the inputs of each track that is at rest. It polls,
// as no event tells of what another machine writes to a shared folder or a bucket.
func (r *Runner) watchInputs(ctx context.Context) {
	for pause := leastSearchPause; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		var tracks []*track
		r.locked(func() { tracks = slices.Clone(r.tracks) })
		started := time.Now()
		for _, t := range tracks {
			if t.queue.AtRest() {
				r.searchAgain(ctx, t)
			}
		}
		pause = max(leastSearchPause, pausePerSearch*time.Since(started))
	}
}

func (r *Runner) searchAgain(ctx context.Context, t *track) {
	r.mu.Lock()
	e, c := t.edition, r.config
	r.mu.Unlock()
	found, err := r.find(ctx, e.Pipeline, c.Output)
	if err == nil {
		err = r.name(t, e, e.Pipeline, c, found, nil)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if t.edition != e || !slices.Contains(r.tracks, t) || ctx.Err() != nil {
		return
	} else if err != nil {
		if err.Error() != t.searchProblem {
			r.log.line("error: " + shown(err.Error()))
		}
		t.searchProblem = err.Error()
		return
	}
	isLive := livePicker(e.Pipeline, found.Inputs)
	t.searchProblem, t.hasEmpty = "", found.HasEmpty
	r.setFiles(t, slices.DeleteFunc(found.Inputs, func(in *inputs.Input) bool {
		return isLive(in) && !t.finite[in.Key()] || slices.ContainsFunc(t.lanes, func(l *lane) bool { return l.input.Name == in.Name })
	}))
}
