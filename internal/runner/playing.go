package runner

import (
	"context"
	"time"

	"github.com/framepipe/framepipe/internal/gstx"
	"github.com/framepipe/framepipe/internal/play"
)

// playing is a pipeline on a goroutine of its own. Any call into an element may block
// for good, so nothing else waits for one without a deadline.
type playing struct {
	stop context.CancelFunc
	// These are closed in turn; started not if the start failed. err is set before ended.
	started, ended, freed chan struct{}
	err                   error
}

// startPlaying takes over a pipeline, and calls onEnd when it has ended.
func startPlaying(pipeline *play.Builder, observer gstx.Observer, onEnd func()) *playing {
	ctx, stop := context.WithCancel(context.Background())
	p := &playing{stop: stop, started: make(chan struct{}), ended: make(chan struct{}), freed: make(chan struct{})}
	go func() {
		defer stop()
		if pipeline.Start() {
			close(p.started)
		}
		p.err = pipeline.Wait(ctx, observer)
		close(p.ended)
		onEnd()
		pipeline.Close()
		close(p.freed)
	}()
	return p
}

func (p *playing) over() bool { return isClosed(p.ended) }

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

// await reports whether a signal was closed by a deadline, and before ctx ended.
func await(ctx context.Context, signal <-chan struct{}, deadline time.Time) bool {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	select {
	case <-signal:
	case <-ctx.Done():
	}
	return isClosed(signal)
}

func awaitAll(ctx context.Context, signals []<-chan struct{}, timeout time.Duration) {
	deadline := time.Now().Add(timeout)
	for _, signal := range signals {
		await(ctx, signal, deadline)
	}
}

// failsBefore waits for a signal, the pipeline's end, a timeout or the end of ctx, and
// returns the pipeline's error if it has ended.
func (p *playing) failsBefore(ctx context.Context, signal <-chan struct{}, timeout time.Duration) error {
	select {
	case <-signal:
	case <-p.ended:
		return p.err
	case <-time.After(timeout):
	case <-ctx.Done():
	}
	return nil
}
