// Package play builds GStreamer pipelines from the stages of a config, and plays them.
package play

import (
	"context"
	"time"

	"github.com/framepipe/framepipe/internal/gst/pipeline"
)

const startWait = 200 * time.Millisecond

// Play starts the pipeline, and returns at the end of its stream, its first error or the end of ctx.
// The caller still has to close it.
func (b *Builder) Play(ctx context.Context, observer pipeline.Observer) error {
	b.Start()
	return b.Wait(ctx, observer)
}

// Playback is a pipeline that plays on a goroutine of its own. Any call into an element
// may block forever, so wait for its channels only with a deadline.
type Playback struct {
	// Stop asks the pipeline to end, and does not wait for that.
	Stop context.CancelFunc
	// Started, Ended and Freed are closed in that order. Started stays open if the start failed.
	Started, Ended, Freed <-chan struct{}

	err error
}

// Go plays the pipeline in the background, calls onEnd when it has ended, and then closes it. It first gives the
// pipelines that it feeds a moment to start, since a sink such as a display knows only then which formats it takes.
func (b *Builder) Go(observer pipeline.Observer, onEnd func(), fed ...*Playback) *Playback {
	ctx, stop := context.WithCancel(context.Background())
	started, ended, freed := make(chan struct{}), make(chan struct{}), make(chan struct{})
	p := &Playback{Stop: stop, Started: started, Ended: ended, Freed: freed}
	go func() {
		defer stop()
		deadline := time.Now().Add(startWait)
		for _, next := range fed {
			_ = next.FailsBefore(ctx, next.Started, time.Until(deadline)) // Its owner deals with a failure.
		}
		if b.Start() {
			close(started)
		}
		p.err = b.Wait(ctx, observer)
		close(ended)
		onEnd()
		b.Close()
		close(freed)
	}()
	return p
}

// Over reports whether the pipeline has ended.
func (p *Playback) Over() bool {
	select {
	case <-p.Ended:
		return true
	default:
		return false
	}
}

// Err returns the error with which the pipeline ended, or nil while it plays.
func (p *Playback) Err() error {
	if !p.Over() {
		return nil
	}
	return p.err
}

// FailsBefore waits for a signal, the pipeline's end, a timeout or the end of ctx.
// It returns the pipeline's error if its end came first.
func (p *Playback) FailsBefore(ctx context.Context, signal <-chan struct{}, timeout time.Duration) error {
	select {
	case <-signal:
	case <-p.Ended:
		return p.err
	case <-time.After(timeout):
	case <-ctx.Done():
	}
	return nil
}
