// Package live plays the inputs that stay in the runner's process: cameras, files that are
// played as cameras, and stock GStreamer sources. It also gives cameras their names.
//
// A live input is two GStreamer pipelines with a relay, a bounded queue, between them. The source
// pipeline holds the connection. The stage pipeline has all the later stages, and an edit
// replaces it as a whole, because rewiring a playing pipeline can stall it. Each branch of a tee is
// a further pipeline behind a relay of its own, so that it can fail and be restarted alone.
//
// One goroutine, the runner's loop, drives all inputs. Any call into an element may block forever,
// so each pipeline plays on a goroutine of its own, and the loop waits only with deadlines.
package live

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/gst/pipeline"
	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/report"
	"github.com/framepipe/framepipe/internal/report/stats"
)

// StopDeadline is how long the stages get to finish their files when the run is stopped.
const StopDeadline = 2 * time.Second

// Host is what the inputs of one run share.
type Host struct {
	Log *report.Log
	// Job tells the sinks where standard output goes, and where to count what they write.
	Job output.Job
	// Failed is told of an input that will not be tried again.
	Failed func(pipeline string, in frame.Input, cause string)
	// Wake is called, on any goroutine, when a pipeline has ended.
	Wake func()

	// draining counts the work that finishes in the background, and stock the stock sources that are not live.
	draining, stock sync.WaitGroup
	// hurried ends when the run is stopping and has no more time for queued frames. The first input makes it.
	hurried context.Context
	hurry   context.CancelFunc
}

// Generation is a pipeline as one save of the config has it.
type Generation struct {
	*config.Pipeline
	Stats *stats.Pipeline
}

// Locate puts a place in the config in front of a *pipeline.Failure: its stage's, or else the pipeline's.
func (g Generation) Locate(err error) error {
	failure, is := errors.AsType[*pipeline.Failure](err)
	if !is {
		return err
	}
	place := g.Place
	for stage := range g.All() {
		if stage.Name == failure.Element {
			place = stage.Place
		}
	}
	return fmt.Errorf("%s: %w", place, err)
}

// Stop stops the sources, and lets the stages finish the frames that they have been given.
// The context that was passed to PlayStock must have ended.
func (h *Host) Stop(running []*Input) {
	deadline := time.Now().Add(StopDeadline)
	if h.hurry != nil {
		// Half of the time goes to the queued frames, and half to closing the files.
		defer time.AfterFunc(StopDeadline/2, h.hurry).Stop()
	}
	for _, in := range running {
		if in.source != nil {
			in.source.Stop()
		}
	}
	for _, in := range running {
		if in.stages != nil {
			await(h.hurried, StopDeadline, in.stages.Ended)
		}
	}
	for _, in := range running {
		in.Remove()
	}
	drained := make(chan struct{})
	go func() {
		h.draining.Wait()
		close(drained)
	}()
	await(context.Background(), time.Until(deadline), drained)
	h.stock.Wait()
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

// await reports whether all the signals were closed within a timeout, and before ctx ended.
func await(ctx context.Context, timeout time.Duration, signals ...<-chan struct{}) bool {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	for _, signal := range signals {
		select {
		case <-signal:
		case <-ctx.Done():
		}
		if !isClosed(signal) {
			return false
		}
	}
	return true
}
