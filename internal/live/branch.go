package live

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/gst/pipeline"
	"github.com/framepipe/framepipe/internal/play"
)

// branch is one branch of a tee. It is a pipeline of its own behind a relay, so that its failure or delay costs only its own frames.
type branch struct {
	tee    *config.Stage
	stages []config.Stage
	relay  *pipeline.Relay
	// edited is set if the edit that is on trial has added or changed it.
	edited bool

	// playing is nil while it waits for a retry, and once it has ended. failed is the last pipeline that was given up.
	playing, failed *stagePipeline
	ended           bool
	// problem is set from a failure or a blockage until it works again, and logged is the last one in the log.
	problem error
	logged  string
	// patience is how long it may be blocked before it is restarted. It doubles each time, in case a stage is only slow.
	patience    time.Duration
	retryDelays backoff.ExponentialBackOff
	retryAt     time.Time
	// counted is how many of the relay's dropped frames the input has counted.
	counted int64
}

// canDetach reports whether stages end in a tee whose branches can each begin at any point of the
// stream. Behind a muxer they cannot, unless it makes a transport stream.
func canDetach(stages []config.Stage) bool {
	return !slices.ContainsFunc(stages, func(s config.Stage) bool {
		return strings.Contains(s.Element.Category, "Muxer") && !strings.Contains(s.Element.Gives, "video/mpegts")
	})
}

// detach ends a pipeline that is being built at a tee, with a relay for each branch.
func (in *Input) detach(b *play.Builder, tee play.Node, trunk *stagePipeline) error {
	for _, stages := range tee.Stage.Branches {
		exit, err := b.AddHelper("capsfilter")
		if err == nil {
			err = play.Link(tee, play.Node{Element: exit, Stage: &stages[0]})
		}
		if err != nil {
			return err
		}
		trunk.branches = append(trunk.branches, &branch{
			tee: tee.Stage, stages: stages, relay: b.BranchAt(exit), edited: in.OnTrial && (in.settled == nil || !in.settled.HasBranch(stages)),
			patience: stuckAfter, retryDelays: delaysUpTo(5 * time.Second),
		})
	}
	return nil
}

// allBranches yields the branches that the loop looks after, with those of their own tees.
func (s *stagePipeline) allBranches() iter.Seq[*branch] {
	return func(yield func(*branch) bool) {
		if s == nil || s.gone != nil {
			return
		}
		for _, b := range s.branches {
			if !yield(b) {
				return
			}
			for inner := range b.playing.allBranches() {
				if !yield(inner) {
					return
				}
			}
		}
	}
}

func (s *stagePipeline) branchesEnded() bool {
	return !slices.ContainsFunc(s.branches, func(b *branch) bool { return !b.ended })
}

// pollBranches restarts the branches that have failed, and reports them. It returns an error only if the
// stages count as failed: when an edited branch fails on trial, or all fail before the input has ever worked.
func (in *Input) pollBranches(now time.Time) error {
	s := in.stages
	if s.gone != nil || s.branches == nil {
		return nil
	}
	var troubled []*branch
	for b := range s.allBranches() {
		if err := in.pollBranch(b, now); err != nil && b.edited && in.OnTrial {
			return err
		}
		if b.problem != nil {
			troubled = append(troubled, b)
		}
	}
	if !in.hasWorked && !slices.ContainsFunc(s.branches, func(b *branch) bool { return b.playing != nil || b.problem == nil }) {
		return s.branches[0].problem
	}
	if s.branchesEnded() && !in.source.isUncut() { // other chains may go on beside the tee
		s.endStream()
	}
	in.branchProblem = nil
	for _, b := range troubled {
		in.branchProblem = cmp.Or(in.branchProblem, b.problem)
		if text := b.problem.Error(); text != b.logged && !b.ended {
			b.logged = text
			in.host.Log.About(Identify(in.Listed), "error", text+"; this branch drops its frames until it works, and the others go on")
		}
	}
	return nil
}

// pollBranch returns the branch's problem if it is out of action, and not just blocked.
func (in *Input) pollBranch(b *branch, now time.Time) error {
	switch {
	case b.playing != nil:
		in.watchBranch(b, now)
	case b.ended:
	case b.relay.Count().Ended:
		b.ended = true
	// A pipeline that is stuck for good is not replaced, or such pipelines would pile up.
	case now.After(b.retryAt) && (b.failed == nil || isClosed(b.failed.gone) && isClosed(b.failed.Freed)):
		in.startBranch(b, now)
	}
	if b.playing == nil {
		b.relay.Drop()
	}
	in.countDrops(b)
	if b.playing == nil {
		return b.problem
	}
	return nil
}

func (in *Input) startBranch(b *branch, now time.Time) {
	var err error
	if b.playing, err = in.play(b.relay, b.tee, b.stages); err != nil {
		b.problem, b.retryAt = err, now.Add(b.retryDelays.NextBackOff())
	}
}

func (in *Input) watchBranch(b *branch, now time.Time) {
	s := b.playing
	worked, stuck := s.watch(now)
	switch {
	case s.Err() != nil:
		in.giveUp(b, s.Err(), now)
	case s.Over() && s.branchesEnded():
		if s.polled.Left > s.framesBefore {
			b.problem = nil
		}
		for inner := range s.allBranches() {
			b.problem = cmp.Or(b.problem, inner.problem)
		}
		b.ended = true
		in.giveUp(b, b.problem, now)
		b.relay.Skip()
		b.relay.Close()
	case stuck > stuckAfter:
		b.problem = &pipeline.Failure{Element: b.last().Name, Text: fmt.Sprintf("the branch that ends at %s has stopped taking frames", b.last().Name)}
		// A restart would cost a recording its index, and cannot help a disk that hangs.
		if s.polled.Ended || stuck > b.patience && s.polled.Dropped > b.counted && b.last().Recording("") == nil {
			b.patience *= 2
			in.giveUp(b, b.problem, now)
		}
	case b.problem != nil && worked > time.Second && stuck == 0 && s.polled.Left > s.framesBefore+1:
		in.countDrops(b)
		b.problem, b.logged = nil, ""
		in.host.Log.About(Identify(in.Listed), "note", "the branch that ends at "+b.last().Name+" works again")
	case worked > trialPeriod:
		b.retryDelays.Reset()
	}
}

func (b *branch) last() *config.Stage { return &b.stages[len(b.stages)-1] }

func (in *Input) giveUp(b *branch, cause error, now time.Time) {
	b.failed, b.playing = b.playing, nil
	b.problem, b.retryAt = cause, now.Add(b.retryDelays.NextBackOff())
	in.drain(b.failed)
}

func (in *Input) countDrops(b *branch) {
	dropped, count := b.relay.Count().Dropped, &in.branchesOverloaded
	// A rollback can end a failed branch before any poll has seen that.
	if b.problem != nil || b.playing != nil && b.playing.Err() != nil {
		count = &in.branchesFailed
	}
	count.Add(dropped - b.counted)
	b.counted = dropped
}

// drainBranches lets branches whose trunk has ended finish their queued frames, and waits for those without a problem.
func (in *Input) drainBranches(branches []*branch) {
	var healthy sync.WaitGroup
	for _, b := range branches {
		group := &healthy
		if b.problem != nil {
			group = &in.host.draining
		}
		group.Go(func() {
			if b.playing != nil {
				in.awaitQueued(b)
				<-in.drain(b.playing)
			} else if b.problem == nil {
				<-b.failed.gone
			}
			b.relay.Close()
			in.countDrops(b)
		})
	}
	healthy.Wait()
}

// awaitQueued waits for as long as a branch goes on taking its queued frames. One whose
// paths its successor could take gets only the time for which that successor waits.
func (in *Input) awaitQueued(b *branch) {
	for left := b.relay.Count().Left; !await(in.host.hurried, drainDeadline, b.playing.Ended); {
		if b.relay.Count().Left == left || sharesPaths(b.last()) {
			return
		}
		left = b.relay.Count().Left
	}
}
