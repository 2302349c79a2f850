package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/framepipe/framepipe/internal/gst/pipeline"
	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/live"
)

// dryRun tries the plans on real frames, beside what is running. It writes nothing.
func (r *Runner) dryRun(ctx context.Context, plans []*plan) error {
	var trials []func() error
	running := r.liveInputs()
	for _, p := range plans {
		if p.untouched() {
			continue
		}
		if err := errors.Join(p.checkRecordings(), p.checkLiveOutput()); err != nil {
			return err
		}
		trials = append(trials, func() error { return r.dryRunFiles(ctx, p) })
		for _, swap := range p.swaps {
			trials = append(trials, func() error { return p.next.Locate(swap.DryRun(ctx, running)) })
		}
	}
	problems := make([]error, len(trials))
	var all sync.WaitGroup
	for i, trial := range trials {
		all.Go(func() { problems[i] = trial() })
	}
	all.Wait()
	// Every camera of a pipeline is likely to meet the same mistake, which is reported once.
	problems = slices.DeleteFunc(problems, func(err error) bool { return err == nil })
	return errors.Join(slices.CompactFunc(problems, func(a, b error) bool { return a.Error() == b.Error() })...)
}

// dryRunFiles tries the next file. If that cannot be read, the edit is to blame only if the
// old stages can read it, or if the edit would give up a camera for it.
func (r *Runner) dryRunFiles(ctx context.Context, p *plan) error {
	if in := p.newlyMissing(); in != nil {
		_, cause := in.Stat(ctx)
		return fmt.Errorf("%s: %s: %w", p.next.Place, in.Source(), cause)
	}
	dropsCamera := slices.ContainsFunc(p.pipeline.live, func(in *live.Input) bool { return !slices.Contains(p.live, in) })
	before, file := p.pipeline.generation, p.pipeline.queue.Next(p.files)
	switch {
	case !p.newStages && !dropsCamera:
		return nil
	case p.playsStock && (p.pipeline.stock == nil || r.options.Watch):
		return p.next.Locate(live.DryRunStock(ctx, p.next.Pipeline))
	case file == nil:
		return nil
	}
	try := func(g *generation) error {
		ctx, cancel := context.WithTimeout(ctx, live.DryRunDeadline)
		defer cancel()
		return r.batch.DryRun(ctx, g.Pipeline, file)
	}
	err := try(p.next)
	if err == nil || errors.Is(err, context.DeadlineExceeded) {
		return nil
	}
	failure, ofStage := errors.AsType[*pipeline.Failure](err)
	unreadable := !ofStage || failure.Element == p.next.Stages[0].Name
	if unreadable && !dropsCamera && (before == nil || !before.TakesInputs() || try(before) != nil) {
		return nil
	}
	return p.next.Locate(err)
}

// newlyMissing returns a path that the edit has added and that gives no input, or nil.
func (p *plan) newlyMissing() *inputs.Input {
	for _, in := range p.files {
		isSame := func(old *inputs.Input) bool { return old.Source() == in.Source() }
		if in.Err != nil && (p.pipeline.generation == nil || !slices.ContainsFunc(p.pipeline.listing.Inputs, isSame)) {
			return in
		}
	}
	return nil
}
