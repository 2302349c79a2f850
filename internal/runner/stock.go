package runner

import (
	"context"

	"github.com/framepipe/framepipe/elements/sink"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/play"
)

// stockPlay is a stock source that is not live. It has no file to tell it by and may never
// end, so it plays in this process, and is not recorded.
type stockPlay struct {
	stop context.CancelFunc
	// The runner's lock guards these.
	over, interrupted bool
	err               error
}

func stockInput(pipeline string) input { return input{Input: frame.Input{Name: pipeline}} }

func (s *stockPlay) playing() bool { return s != nil && !s.over }

// playStock plays a track's source once, or where the run watches, once for each edit.
// The caller holds the lock.
func (r *Runner) playStock(ctx context.Context, t *track) {
	if t.stock.playing() || t.stock != nil && !r.options.Watch {
		return
	}
	written := &r.written
	if t.stock != nil { // its own paths are not taken
		written = &sink.Run{Stdout: &r.stdout, Receiver: r.options.Receiver}
	}
	ctx, stop := context.WithCancel(ctx)
	s, e, in := &stockPlay{stop: stop}, t.edition, stockInput(t.Name)
	t.stock, r.stockPlays = s, append(r.stockPlays, s)
	r.working.Go(func() {
		defer r.wake()
		defer stop()
		err := r.playWhole(ctx, e, in, written)
		interrupted := err != nil && ctx.Err() != nil
		if err != nil && !interrupted {
			r.fail(e.Name, in, err.Error())
		}
		if written != &r.written {
			r.written.Frames.Add(written.Frames.Load())
			r.written.Bytes.Add(written.Bytes.Load())
		}
		r.locked(func() { s.over, s.interrupted, s.err = true, interrupted, err })
	})
}

func (r *Runner) playWhole(ctx context.Context, e *edition, in input, written *sink.Run) error {
	b, err := play.Whole(e.Pipeline, nil, false)
	if err != nil {
		return err
	}
	defer b.Close()
	b.EachFramesink(written.Join)
	observer := r.observe(e, in, b)
	b.Start()
	return b.Wait(ctx, observer)
}

// count adds the play to the counts of inputs.
func (s *stockPlay) count(unfinished, done, failed *int) {
	switch {
	case s == nil:
	case !s.over || s.interrupted:
		*unfinished++
	case s.err != nil:
		*failed++
	default:
		*done++
	}
}
