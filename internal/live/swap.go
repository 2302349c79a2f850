package live

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/gst/pipeline"
	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/source/demux"
)

const (
	// firstFrameWait is how long a dry run waits for a new source. A camera that is
	// silent for longer may be down, which is not the edit's fault.
	firstFrameWait = 3 * time.Second
	// keyFrameWait is how long old stages go on with compressed video, until new ones can begin.
	keyFrameWait = 5 * time.Second
	// handoverWait is how long new stages wait for the old ones to let go of any port or file.
	// Frames wait in the relay meanwhile.
	handoverWait = 200 * time.Millisecond
	// StartDeadline is how long the stages of an edit get to start.
	StartDeadline = 5 * time.Second
)

var errNoStart = &pipeline.Failure{Text: fmt.Sprintf("the stages did not start within %v", StartDeadline)}

// Swap starts an input, or moves it to a new generation. After an optional DryRun, it is
// either abandoned, or passed to StopReplaced and then completed.
type Swap struct {
	Input *Input

	to     Generation
	listed *inputs.Input
	name   *Name
	// retuned is set if the source plays on, and has its new settings. Otherwise candidate,
	// if set, is a source that the dry run has started to replace it.
	retuned, candidate *sourcePipeline
	// rescan is set if a removed input may have written to the input's locations since they were read.
	rescan bool
}

// NewSwap plans to move the input to a generation, which lists it anew. It changes nothing.
func (in *Input) NewSwap(to Generation, listed *inputs.Input, name *Name) *Swap {
	s := &Swap{Input: in, to: to, listed: listed, name: name}
	if next := newSource(to.Pipeline, listed); in.source.running() && in.source.canBecome(next) {
		s.retuned = next
	}
	return s
}

// DryRun tries the new stages on a frame of the source that they would get, and writes nothing.
// It takes all the inputs that are running. Dry runs may run concurrently.
func (s *Swap) DryRun(ctx context.Context, running []*Input) error {
	if _, err := s.Input.prepareOutput(s.to); err != nil {
		return err
	}
	switch next := newSource(s.to.Pipeline, s.listed); {
	case next.readsStdin() && (s.retuned == nil || next.isUncut()):
		return demux.CheckStdin() // a trial would use up its first frames
	case next.isUncut(): // Its sources would have to run beside the old ones.
		return nil
	case s.retuned == nil:
		return s.tryNewSource(ctx, running)
	}
	source := s.Input.source
	if !source.stock {
		if err := source.control.CheckRetune(s.retuned.settings); err != nil {
			return &pipeline.Failure{Element: s.to.Stages[0].Name, Text: err.Error()}
		}
	}
	refusal := source.dryRunStages(ctx, s.to.Pipeline)
	if refusal == nil || !source.stock || errors.Is(refusal, errTooSlow) {
		return refusal
	}
	// Started again, a stock source may negotiate a format that the new stages take.
	if caps, err := acceptedCaps(s.to.Pipeline); err != nil || caps == source.caps || s.tryNewSource(ctx, running) != nil || s.candidate == nil {
		return refusal
	}
	s.retuned = nil
	return nil
}

func (s *Swap) tryNewSource(ctx context.Context, running []*Input) (err error) {
	if s.candidate, err = s.Input.host.startSource(s.to, s.listed); err != nil {
		return err
	}
	err = s.candidate.FailsBefore(ctx, s.candidate.relay.First(), firstFrameWait)
	if err == nil {
		return s.candidate.dryRunStages(ctx, s.to.Pipeline)
	}
	mayHoldDevice := func(other *Input) bool {
		return other.source.running() && other.source.stock && other.source.sharesElement(s.candidate)
	}
	if failure, is := errors.AsType[*pipeline.Failure](err); is && failure.OfResource && slices.ContainsFunc(running, mayHoldDevice) || s.candidate.isDown(err) {
		// It can start only once its server is up, or the old source has let go of the device or port.
		s.candidate.close()
		s.candidate = nil
		return nil
	}
	return err
}

// Abandon undoes the dry run, and frees a name that was reserved for the swap.
func (s *Swap) Abandon() {
	s.name.Release()
	s.candidate.close()
	if s.Input.Generation.Pipeline == nil {
		s.Input.output.Close()
	} else {
		s.Input.forgetUnusedOutput()
	}
}

// StopReplaced stops the inputs that an edit removes and the pipelines that its swaps replace,
// and waits briefly for them to finish.
func StopReplaced(ctx context.Context, removed []*Input, swaps []*Swap) {
	var paused, gone []<-chan struct{}
	for _, s := range swaps {
		if s.retuned != nil && s.Input.stages != nil {
			paused = append(paused, s.Input.source.relay.PauseAtKeyFrame())
		}
	}
	await(ctx, keyFrameWait, paused...)

	wait := handoverWait
	for _, in := range removed {
		wait = max(wait, in.handoverWait())
		gone = append(gone, in.Remove())
	}
	for _, s := range swaps {
		wait = max(wait, s.Input.handoverWait())
		gone = append(gone, s.stopOld()...)
		s.rescan = len(removed) > 0 && s.Input.source == nil
	}
	await(ctx, wait, gone...)
}

// handoverWait is longer for stock sinks that cannot reserve a path, since the old and the new one could
// take the same, and where the stages hold the sources.
func (in *Input) handoverWait() time.Duration {
	if in.stages != nil {
		for stage := range in.Generation.All() {
			if in.source.isUncut() || sharesPaths(stage) {
				return drainDeadline
			}
		}
	}
	return handoverWait
}

func sharesPaths(sink *config.Stage) bool {
	return sink.Element.Factory == config.MultiFileSink || sink.IsRing()
}

// stopOld stops what the swap replaces, and returns channels that are closed when that is gone.
func (s *Swap) stopOld() []<-chan struct{} {
	gone, old := []<-chan struct{}{s.Input.drainStages()}, s.Input.source
	switch {
	case s.retuned != nil:
		old.retune(s.retuned)
	case old != nil && s.candidate == nil:
		old.close()
		gone = append(gone, old.Freed)
	case old != nil:
		old.close()
		s.candidate.relay.Skip() // the old source has covered the time until now
	}
	return gone
}

// Complete starts the new stages. On trial, they delete no earlier output, and their failure asks for a rollback.
func (s *Swap) Complete(onTrial bool) {
	in := s.Input
	if s.rescan {
		in.output.Keep()
	}
	if s.candidate != nil {
		in.setSource(s.candidate)
	}
	if in.name == nil || s.name == nil || in.name.entry != s.name.entry {
		in.name.Release()
		in.name = s.name
	}
	if !in.OnTrial {
		in.settled = in.Generation.Pipeline
	}
	in.Generation, in.Listed, in.problem, in.OnTrial = s.to, s.listed, nil, onTrial
	if onTrial {
		in.output.Hold()
	}
	in.forgetUnusedOutput()
	in.retryDelays.Reset()
	in.startErr = in.resume()
}

// AwaitStart returns why the stages of a completed swap have not started by a deadline, or nil.
func (s *Swap) AwaitStart(ctx context.Context, deadline time.Time) error {
	if s.Input.startErr != nil {
		return s.Input.startErr
	}
	err := s.Input.stages.awaitStart(ctx, deadline)
	for branch := range s.Input.stages.allBranches() {
		if err == nil && branch.edited && branch.playing != nil {
			err = branch.playing.awaitStart(ctx, deadline)
		}
	}
	return err
}

func (s *stagePipeline) awaitStart(ctx context.Context, deadline time.Time) error {
	err := s.FailsBefore(ctx, s.Started, time.Until(deadline))
	if err == nil && !isClosed(s.Started) {
		return errNoStart
	}
	return err
}
