package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/framepipe/framepipe/elements/sink"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/gstx"
	"github.com/framepipe/framepipe/internal/property"
	"github.com/framepipe/framepipe/internal/status"
)

const (
	// drainDeadline is how long stages get for the frames that they hold.
	drainDeadline = 5 * time.Second
	// probation is how long stages must work before a failure is put down to bad luck,
	// and not to the config.
	probation = 10 * time.Second
	// warnEvery spaces out the warnings of overload.
	warnEvery = time.Minute
)

// lane is one live input of one pipeline. Only the runner's loop changes it, under the
// runner's lock.
type lane struct {
	run     *Runner
	edition *edition
	input   input
	series  *sink.Series

	// head stays set after it has ended, until there is another. chain is nil while
	// the lane waits to try again, and once it is final.
	head  *head
	chain *chain
	// past is what earlier heads counted.
	past         status.LiveInput
	pastDecoding time.Duration

	// final is Ended or Failed, or empty while the lane is at work.
	final   status.State
	problem error
	// startErr is why the last edit left the lane without a chain, and holdup says that
	// the stages have stopped taking frames.
	startErr error
	holdup   string
	// proven is set once the lane has worked, and edited from an edit until it has again.
	proven, edited bool
	delays         backoff.ExponentialBackOff
	retryAt        time.Time

	// seen is the count at the last look, and movedAt when a frame last left the relay.
	seen     gstx.RelayCount
	movedAt  time.Time
	warned   int64
	warnedAt time.Time
}

func (r *Runner) newLane(in input) *lane {
	delays := backoff.ExponentialBackOff{InitialInterval: 250 * time.Millisecond, Multiplier: 2, MaxInterval: 30 * time.Second}
	return &lane{run: r, input: in, series: sink.NewSeries(&r.written, in.Name), delays: delays}
}

// surveyOutput returns where the numbering of earlier output has come to, in any branch.
func (l *lane) surveyOutput(e *edition) (floor frame.Position, err error) {
	for stage := range e.All() {
		if isFramesink(stage) {
			reached, err := l.series.Prepare(stage.Values)
			if err != nil {
				return floor, fmt.Errorf("%s: %w", stage.Place, err)
			}
			floor = floor.Max(reached)
		}
	}
	return floor, nil
}

// forgetOtherOutput ends the care of every location that the lane no longer writes to.
func (l *lane) forgetOtherOutput() {
	var inUse [][]property.Value
	for stage := range l.edition.All() {
		if isFramesink(stage) {
			inUse = append(inUse, stage.Values)
		}
	}
	l.series.Keep(inUse)
}

// setHead replaces the head. The numbering and the counts go on.
func (l *lane) setHead(h *head) {
	if l.head != nil {
		l.head.close()
		h.relay.Follow(l.head.relay)
		// A frame's identity does not tell the first clip from no clips.
		if l.head.isOurs() && l.head.stages[0].Value("clip-length") != "0" && l.head.relay.Count().Left > 0 {
			h.relay.NumberFrom(frame.Position{Clip: 1})
		}
		l.past, l.pastDecoding = l.counts(), l.decodingTime()
	}
	l.head, l.seen = h, gstx.RelayCount{}
}

// resume starts whatever of the lane is not running.
func (l *lane) resume() (err error) {
	l.final, l.movedAt = "", time.Now()
	if l.head == nil || l.head.stopped() {
		wanted, err := chainTakes(l.edition)
		if err != nil {
			return err
		}
		h, err := l.startHead(l.edition, l.input, wanted)
		if err != nil {
			return err
		}
		l.setHead(h)
	}
	l.chain, err = l.startChain()
	return err
}

// retireChain ends the chain's stream between two frames, and gives up on it at a deadline.
// The signal is closed when the chain is gone.
func (l *lane) retireChain() <-chan struct{} {
	old, in, gone := l.chain, l.input, make(chan struct{})
	if l.chain = nil; old == nil {
		close(gone)
		return gone
	}
	old.retire()
	hadFrames := l.head.relay.Count().Left > old.before
	l.run.draining.Go(func() {
		defer close(gone)
		if !await(context.Background(), old.ended, time.Now().Add(drainDeadline)) {
			old.stop()
			l.run.log.about(in, "warning", fmt.Sprintf("the replaced stages did not finish within %v, and the frames in them were dropped", drainDeadline))
			return
		} else if old.err != nil && hadFrames {
			l.run.log.about(in, "warning", "the replaced stages failed on their last frames: "+old.err.Error())
		}
		await(context.Background(), old.freed, time.Now().Add(drainDeadline))
	})
	return gone
}

var errStuck = fmt.Errorf("the stages did not take the last frames within %v", drainDeadline)

// tend looks after a lane, and says if it has just stopped. The end of its stream has no cause.
func (l *lane) tend(now time.Time) (stopped bool, cause error) {
	if l.final != "" {
		return false, nil
	}
	if l.startErr != nil {
		cause, l.startErr = l.startErr, nil
		return true, cause
	} else if l.chain == nil {
		if now.Before(l.retryAt) {
			return false, nil
		}
		if l.head != nil {
			l.head.relay.Discard(true)
		}
		cause = l.resume()
		return cause != nil, cause
	}
	l.watchFlow(now)
	switch {
	case l.chain.over():
		cause = l.chain.err
	case l.head.over() && now.Sub(l.movedAt) > drainDeadline:
		cause = errStuck
	default:
		return false, nil
	}
	l.chain.stop()
	if l.chain = nil; l.head.over() && l.head.err != nil && !errors.Is(l.head.err, context.Canceled) {
		// A source that has given frames was set up well enough.
		if cause = l.head.err; l.seen.Arrived > 0 {
			l.proven, l.edited = true, false
		}
	}
	return true, cause
}

// watchFlow notes that frames are moving, and warns if they are not moving fast enough.
func (l *lane) watchFlow(now time.Time) {
	count := l.head.relay.Count()
	if count.Left != l.seen.Left || count.Waiting == 0 && !l.head.over() {
		l.movedAt = now
	}
	if l.holdup = ""; now.Sub(l.movedAt) > drainDeadline {
		l.holdup = "the stages have stopped taking frames"
	}
	if l.seen = count; l.chain.busySince.IsZero() && count.Left > l.chain.before {
		l.chain.busySince = now
	}
	if since := l.chain.busySince; !since.IsZero() && !l.chain.over() {
		if now.Sub(since) > time.Second {
			l.problem = nil
		}
		if now.Sub(since) > probation {
			l.proven, l.edited = true, false
			l.delays.Reset()
		}
	}
	if dropped := l.counts().Overloaded; dropped > l.warned && now.Sub(l.warnedAt) > warnEvery {
		l.run.log.about(l.input, "warning", fmt.Sprintf("the stages cannot keep up, and frames are being dropped: %d so far", dropped))
		l.warned, l.warnedAt = dropped, now
	}
}

// retryLater logs a cause once, however often it comes in a row.
func (l *lane) retryLater(now time.Time, cause error) {
	if l.problem == nil || l.problem.Error() != cause.Error() {
		l.run.log.about(l.input, "error", cause.Error()+"; trying again until it works")
	}
	l.problem, l.retryAt = cause, now.Add(l.delays.NextBackOff())
}

// finish stops the lane's source, for good unless there is an edit.
func (l *lane) finish(cause error) {
	if l.final, l.problem = status.Ended, cause; cause != nil {
		l.final = status.Failed
		l.run.log.about(l.input, "error", cause.Error())
	}
	if l.head != nil {
		l.head.close()
	}
}

// counts are the lane's counters.
func (l *lane) counts() status.LiveInput {
	total := l.past
	total.Unwritten = l.series.Unwritten()
	if l.head != nil {
		count, camera := l.head.relay.Count(), l.head.camera.State()
		total.Frames, total.Overloaded = total.Frames+count.Arrived-count.Unwanted, total.Overloaded+count.Dropped+camera.Dropped
		total.Connects, total.LastFrame = total.Connects+cmp.Or(camera.Connects, min(1, count.Arrived)), cmp.Or(count.LastArrival, total.LastFrame)
	}
	return total
}

func (l *lane) decodingTime() time.Duration {
	if l.head == nil {
		return 0
	}
	return l.pastDecoding + l.head.camera.State().Busy
}
