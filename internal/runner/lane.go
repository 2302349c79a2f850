package runner

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/framepipe/framepipe/elements/sink"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/gstx"
	"github.com/framepipe/framepipe/internal/play"
	"github.com/framepipe/framepipe/internal/property"
	"github.com/framepipe/framepipe/internal/report/status"
)

// drainDeadline is how long replaced stages get for the frames that they hold.
const drainDeadline = 5 * time.Second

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
	// startErr is why the last edit left the lane without a chain.
	startErr error
	// name is nil unless the input is a URL.
	name *cameraName
	// stuck says that the stages have stopped taking frames.
	stuck bool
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
		if play.IsFramesink(stage) {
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
		if play.IsFramesink(stage) {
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
		// The numbering does not tell the first clip from no clips.
		if l.head.isOurs() && l.head.stages[0].Value("clip-length") != "0" && l.head.relay.Count().Left > 0 {
			h.relay.NumberFrom(frame.Position{Clip: 1})
		}
		l.past, l.pastDecoding = l.counts(), l.decodingTime()
		l.warned = l.past.Overloaded // what the old one left behind was no overload
	}
	l.head, l.seen = h, gstx.RelayCount{}
}

// resume starts whatever of the lane is not running.
func (l *lane) resume() (err error) {
	l.final, l.movedAt = "", time.Now()
	if l.head == nil || l.head.stopped() {
		h, err := l.startHead(l.edition, l.input)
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
	l.chain = nil
	if old == nil {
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

// remove stops a lane that the config no longer has. The signal is closed when it is gone.
func (l *lane) remove() <-chan struct{} {
	l.confirmName()
	l.run.releaseName(l.name)
	drained, h, gone := l.retireChain(), l.head, make(chan struct{})
	if h != nil {
		h.close()
	}
	l.run.draining.Go(func() {
		<-drained
		if h != nil {
			await(context.Background(), h.freed, time.Now().Add(drainDeadline))
		}
		close(gone)
		l.series.Close()
	})
	return gone
}

// finish stops the lane's source, for good unless there is an edit.
func (l *lane) finish(cause error) {
	l.final, l.problem = status.Ended, cause
	if cause != nil {
		l.final = status.Failed
		l.run.fail(l.edition.Name, l.input, cause.Error())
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
