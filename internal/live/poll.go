package live

import (
	"fmt"
	"time"

	"github.com/framepipe/framepipe/internal/report"
)

const (
	// trialPeriod is how long stages must work before a failure is no longer blamed on the config.
	trialPeriod = 10 * time.Second
	// stuckAfter is how long frames may wait in the relay with none leaving it.
	stuckAfter = 5 * time.Second
	// warnEvery is the least time between two warnings of overload.
	warnEvery = time.Minute
)

var errStuck = fmt.Errorf("the stages did not take the last frames within %v", stuckAfter)

// Action is what the runner must do about an input.
type Action int

// The actions.
const (
	None Action = iota
	// PlayAsFile is for a URL that has turned out to be a file's.
	PlayAsFile
	// RollBack is for stages that have failed during the trial of an edit.
	RollBack
)

// Poll checks on the input, and restarts or finishes it if it has stopped. Where that is not
// enough, it returns what the runner must do, and why.
func (in *Input) Poll(now time.Time) (Action, error) {
	if stopped, cause := in.advance(now); stopped {
		return in.afterStop(now, cause), cause
	}
	return None, nil
}

// afterStop deals with an input that has stopped. At the end of its stream there is no cause.
func (in *Input) afterStop(now time.Time, cause error) Action {
	switch {
	case in.source.foundFile():
		return PlayAsFile
	case in.source.isDown(cause):
		in.retryLater(now, cause)
	case cause != nil && in.OnTrial:
		return RollBack
	case cause != nil && in.hasWorked && !in.source.readsStdin(): // trying again would leave a hole in what can be read only once
		in.retryLater(now, cause)
	default:
		in.finish(cause)
	}
	return None
}

// advance starts whatever is due, and reports whether the input has just stopped.
func (in *Input) advance(now time.Time) (stopped bool, cause error) {
	switch {
	case !in.Active():
		return false, nil
	case in.startErr != nil:
		cause, in.startErr = in.startErr, nil
		return true, cause
	case in.stages == nil && now.Before(in.retryAt):
		return false, nil
	case in.stages == nil:
		if in.source != nil {
			in.source.relay.Drop()
		}
		cause = in.resume()
		return cause != nil, cause
	}
	in.watchFlow(now)
	in.confirmName()
	stages := in.stages
	switch cause = in.pollBranches(now); {
	case cause != nil && in.OnTrial: // The other branches play on until the rollback replaces them.
		return true, cause
	case cause != nil:
	case in.source.ended() && in.stuck && in.source.paced: // a source that can wait loses no frame to slow stages
		cause = errStuck
	case !in.stagesAreGone(now):
		return false, nil
	case stages.Err() == nil && stages.reconnected():
		in.stages, cause = in.startStages()
		if cause == nil {
			in.stages.firstFrameAt, in.stages.passedTrial = stages.firstFrameAt, stages.passedTrial
		}
		return cause != nil, cause
	case stages.Err() == nil && in.source.failure() == nil && in.branchProblem != nil:
		in.hasWorked, in.OnTrial = false, false // The stream has ended, so it is too late to try the branch again.
		cause = in.branchProblem
	case stages.Err() == nil && in.source.isUncut() && in.source.isEndless():
		cause = errSourceEnded
	default:
		cause = stages.Err()
	}
	in.drainStages()
	if failure := in.source.failure(); failure != nil {
		if stages.polled.Arrived > 0 { // the config is not to blame for a source that has given frames
			in.hasWorked, in.OnTrial = true, false
		}
		return true, failure
	}
	return true, cause
}

// stagesAreGone reports whether the stages have ended, and have let go of any port or file that the next ones may need.
func (in *Input) stagesAreGone(now time.Time) bool {
	s := in.stages
	if s.gone == nil {
		isLast := s.Err() == nil && !s.reconnected() && in.source.failure() == nil
		if !s.Over() || isLast && !s.branchesEnded() {
			return false
		}
		s.goneBy = now.Add(in.handoverWait())
		if isLast { // a batch may be about to use the paths of the empty files that they remove
			s.goneBy = now.Add(drainDeadline)
		}
		in.drain(s)
	}
	return isClosed(s.gone) || now.After(s.goneBy)
}

// watchFlow notes whether frames are moving, ends the trial when it is due, and warns of overload.
func (in *Input) watchFlow(now time.Time) {
	worked, stuck := in.stages.watch(now)
	in.stuck = stuck > stuckAfter
	if worked > time.Second {
		in.problem = nil
	}
	if worked > trialPeriod && !in.stages.passedTrial {
		in.stages.passedTrial, in.hasWorked, in.OnTrial = true, true, false
		in.output.Confirm()
		in.retryDelays.Reset()
	}
	if dropped := in.counts().Overloaded; dropped > in.warnedDrops && now.Sub(in.warnedAt) > warnEvery {
		in.host.Log.About(Identify(in.Listed), "warning", fmt.Sprintf("the stages cannot keep up, and frames are being dropped: %d so far", dropped))
		in.warnedDrops, in.warnedAt = dropped, now
	}
}

// retryLater schedules a restart. It logs a cause only once, however often it comes in a row.
func (in *Input) retryLater(now time.Time, cause error) {
	if in.problem == nil || in.problem.Error() != cause.Error() {
		in.host.Log.About(Identify(in.Listed), "error", cause.Error()+"; trying again until it works")
	}
	in.problem, in.retryAt = cause, now.Add(in.retryDelays.NextBackOff())
}

// finish stops the source. Only an edit starts it again.
func (in *Input) finish(cause error) {
	in.final, in.problem = report.Ended, cause
	if cause != nil {
		in.final = report.Failed
		in.host.Failed(in.Generation.Name, Identify(in.Listed), cause.Error())
	}
	in.source.close()
}
