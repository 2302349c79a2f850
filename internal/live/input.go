package live

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/output/template"
	"github.com/framepipe/framepipe/internal/report"
)

// drainDeadline is how long replaced stages get to finish the frames that they hold.
const drainDeadline = 5 * time.Second

// Input is one live input of one pipeline, across edits. Other goroutines than the loop may call
// Status and read Listed, as long as a lock keeps them apart from Poll and Swap.Complete. StopReplaced
// and Host.Stop wait, so they run without that lock, and must not assign any field that Status reads.
type Input struct {
	// Listed is the input as the config lists it. A stock source has only a name, that of its pipeline.
	Listed *inputs.Input
	// Generation is the one that any restart will use.
	Generation Generation
	// OnTrial says that a failure would be blamed on the last edit. It ends when hasWorked is next set.
	OnTrial bool

	host   *Host
	output *output.Live
	// name is nil unless the input is a URL.
	name *Name
	// source stays set after it has ended, until there is another. stages is nil while
	// the input waits for a retry, and once its state is final.
	source *sourcePipeline
	stages *stagePipeline
	// past and pastDecoding are what earlier source pipelines counted.
	past         report.LiveInput
	pastDecoding time.Duration

	// final is Ended or Failed, or empty while the input is active.
	final   report.State
	problem error
	// startErr is why the last swap could not start the stages.
	startErr error
	// hasWorked is set once the input has passed a trialPeriod, or its source has failed after giving frames.
	hasWorked   bool
	retryDelays backoff.ExponentialBackOff
	retryAt     time.Time

	// settled is the last version of the pipeline that was not on trial, if any.
	settled *config.Pipeline

	stuck bool
	// branchProblem is that of the first branch that had one at the last poll.
	branchProblem error
	// branchesOverloaded and branchesFailed count the frames that slow branches, and failed or blocked ones, have dropped.
	branchesOverloaded, branchesFailed atomic.Int64
	// warnedDrops is the number of dropped frames in the last warning of overload.
	warnedDrops int64
	warnedAt    time.Time
}

// NewInput returns an input that has not started. A Swap starts it.
func (h *Host) NewInput(listed *inputs.Input) *Input {
	if h.hurried == nil {
		h.hurried, h.hurry = context.WithCancel(context.Background())
	}
	return &Input{Listed: listed, host: h, output: output.NewLive(listed.Name), retryDelays: delaysUpTo(30 * time.Second)}
}

func delaysUpTo(longest time.Duration) backoff.ExponentialBackOff {
	return backoff.ExponentialBackOff{InitialInterval: 250 * time.Millisecond, Multiplier: 2, MaxInterval: longest}
}

// Identify returns what frames and messages say of an input. It holds no secrets.
func Identify(in *inputs.Input) frame.Input { return frame.Input{Source: in.Source(), Name: in.Name} }

// Active reports whether the input has neither ended nor failed for good.
func (in *Input) Active() bool { return in.final == "" }

// prepareOutput checks that the sinks could write, and returns the highest numbers in their earlier output.
func (in *Input) prepareOutput(g Generation) (highest frame.Position, err error) {
	for stage, settings := range g.Outputs() {
		reached, err := in.output.Prepare(settings)
		if err != nil {
			return highest, fmt.Errorf("%s: %w", stage.Place, err)
		}
		highest = highest.Max(reached)
	}
	return highest, nil
}

// forgetUnusedOutput ends the retention at every location that the input no longer writes to.
func (in *Input) forgetUnusedOutput() {
	var inUse []*template.Template
	for _, settings := range in.Generation.Outputs() {
		inUse = append(inUse, settings.Location)
	}
	in.output.Keep(inUse...)
}

// setSource replaces the source pipeline. The frame numbers and the counters carry on.
func (in *Input) setSource(next *sourcePipeline) {
	if old := in.source; old != nil {
		old.close()
		next.relay.Follow(old.relay)
		// The relay's numbering cannot tell whether clip 0 has been given, or there are no clips.
		if old.settings.Sample.ClipLength != 0 && old.relay.Count().Left > 0 {
			next.relay.NumberFrom(frame.Position{Clip: 1})
		}
		in.past, in.pastDecoding = in.sourceCounts(), in.DecodingTime()
		in.source = nil
		in.warnedDrops = in.counts().Overloaded // the frames left in the old relay are no sign of overload
	}
	in.source = next
}

// resume starts the stages, and the source unless it is running.
func (in *Input) resume() (err error) {
	in.final, in.stuck, in.branchProblem = "", false, nil
	if !in.source.running() {
		started, err := in.host.startSource(in.Generation, in.Listed)
		if err != nil {
			return err
		}
		in.setSource(started)
	}
	in.stages, err = in.startStages()
	return err
}

// drainStages gives up the stages. The channel is closed when they are gone.
func (in *Input) drainStages() <-chan struct{} {
	old := in.stages
	in.stages = nil
	if old == nil {
		gone := make(chan struct{})
		close(gone)
		return gone
	}
	return in.drain(old)
}

// Remove stops the input for good. The channel is closed when its pipelines are gone.
func (in *Input) Remove() <-chan struct{} {
	in.confirmName()
	in.name.Release()
	drained, source, gone := in.drainStages(), in.source, make(chan struct{})
	source.close()
	in.host.draining.Go(func() {
		<-drained
		if source != nil {
			await(context.Background(), drainDeadline, source.Freed)
		}
		close(gone)
		in.output.Close()
	})
	return gone
}

func (in *Input) counts() report.LiveInput {
	total := in.sourceCounts()
	total.Overloaded += in.branchesOverloaded.Load()
	total.Unwritten, total.Branch = in.output.Unwritten(), in.branchesFailed.Load()
	return total
}

func (in *Input) sourceCounts() report.LiveInput {
	total := in.past
	if in.source != nil {
		relay, camera := in.source.relay.Count(), in.source.control.State()
		total.Frames += relay.Arrived - relay.Unwanted
		total.Overloaded += relay.Dropped + camera.Dropped
		total.Connects += cmp.Or(camera.Connects, min(1, relay.Arrived))
		total.LastFrame = cmp.Or(relay.LastArrival, total.LastFrame)
	}
	return total
}

// DecodingTime is the time spent decoding so far. Like Status, it may be called on any goroutine.
func (in *Input) DecodingTime() time.Duration {
	if in.source == nil {
		return 0
	}
	return in.pastDecoding + in.source.control.State().Busy
}

// Status describes the input.
func (in *Input) Status() report.LiveInput {
	status, id := in.counts(), Identify(in.Listed)
	status.Name, status.Source, status.State = id.Name, id.Source, report.Connecting
	status.Paced = in.source != nil && in.source.paced
	if in.problem != nil {
		status.Problem = in.problem.Error()
	} else if in.source != nil {
		status.Problem = in.source.problem()
		if !status.LastFrame.IsZero() && (in.source.control.State().Connected || in.source.stock && status.Problem == "") {
			status.State = report.Running
		}
	}
	if in.stuck && status.Problem == "" {
		status.Problem = "the stages have stopped taking frames"
	}
	if in.branchProblem != nil && status.Problem == "" {
		status.Problem = in.branchProblem.Error()
	}
	status.State = cmp.Or(in.final, status.State)
	status.Problem = report.Cause(id, cmp.Or(status.Problem, in.output.Problem()))
	return status
}
