package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/gstx"
	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/play"
)

const (
	// rehearsalDeadline is how long stages get to take one frame.
	rehearsalDeadline = 10 * time.Second
	// stockRehearsal is how long a stock source that is not live is played.
	stockRehearsal = 500 * time.Millisecond
)

var errTooSlow = fmt.Errorf("a frame did not get through the stages within %v", rehearsalDeadline)

// verify tries the plans on real frames, beside what is running. Nothing is written.
func (r *Runner) verify(ctx context.Context, plans []*plan) error {
	var tasks []func() error
	for _, p := range plans {
		if p.untouched {
			continue
		}
		if err := errors.Join(p.edition.checkRecordings(), p.checkLiveOutput()); err != nil {
			return err
		}
		tasks = append(tasks, func() error { return r.verifyFiles(ctx, p) })
		for _, m := range p.moves {
			tasks = append(tasks, func() error { return p.edition.locate(m.verify(ctx)) })
		}
	}
	problems := make([]error, len(tasks))
	var all sync.WaitGroup
	for i, task := range tasks {
		all.Go(func() { problems[i] = task() })
	}
	all.Wait()
	// Every camera of a pipeline is likely to meet the same mistake.
	problems = slices.DeleteFunc(problems, func(err error) bool { return err == nil })
	return errors.Join(slices.CompactFunc(problems, func(a, b error) bool { return a.Error() == b.Error() })...)
}

// rehearse takes over a pipeline, and plays it to its end.
func rehearse(ctx context.Context, b *play.Builder, timeout time.Duration) error {
	p := startPlaying(b, deaf{}, func() {})
	defer p.stop()
	if !await(ctx, p.ended, time.Now().Add(timeout)) {
		return errTooSlow
	}
	return p.err
}

// verifyFiles tries the next file. If that cannot be read, the edit is to blame only where
// it could be read before, or where a camera would be given up for it.
func (r *Runner) verifyFiles(ctx context.Context, p *plan) error {
	before := p.track.edition
	if in := p.newlyMissing(); in != nil {
		_, cause := in.Stat(ctx)
		return fmt.Errorf("%s: %s: %w", p.edition.Place, in.Source(), cause)
	}
	dropsCamera := slices.ContainsFunc(p.track.lanes, func(l *lane) bool { return !slices.Contains(p.lanes, l) })
	next := p.track.queue.Next(p.files)
	if !p.restaged && !dropsCamera {
		return nil
	} else if p.playsStock && (p.track.stock == nil || r.options.Watch) {
		return verifyStock(ctx, p.edition)
	} else if next == nil {
		return nil
	}
	firstFrames := func(e *edition) error {
		ctx, cancel := context.WithTimeout(ctx, rehearsalDeadline)
		defer cancel()
		return r.batch.Rehearse(ctx, e.Pipeline, next)
	}
	err := firstFrames(p.edition)
	if err == nil || errors.Is(err, context.DeadlineExceeded) {
		return nil
	}
	if failure, is := errors.AsType[*gstx.Failure](err); (!is || failure.Element == p.edition.Stages[0].Name) && !dropsCamera {
		if before == nil || before.Stages[0].Element.Stock || firstFrames(before) != nil {
			return nil
		}
	}
	return p.edition.locate(err)
}

// newlyMissing returns a path that gives no input, and that the edit has added.
func (p *plan) newlyMissing() *inputs.Input {
	missing := slices.DeleteFunc(slices.Clone(p.files), func(in *inputs.Input) bool { return in.Err == nil })
	if len(missing) > 0 && p.track.edition != nil {
		for _, old := range p.track.listing.Inputs {
			missing = slices.DeleteFunc(missing, func(in *inputs.Input) bool { return in.Source() == old.Source() })
		}
	}
	if len(missing) == 0 {
		return nil
	}
	return missing[0]
}

func verifyStock(ctx context.Context, e *edition) error {
	if e.Stages[0].Element.Factory == "fdsrc" { // it gives its frames only once
		return nil
	}
	b, err := play.Whole(e.Pipeline, nil, true)
	if err == nil {
		err = rehearse(ctx, b, stockRehearsal)
	}
	if errors.Is(err, errTooSlow) {
		return nil
	}
	return e.locate(err)
}

// checkLiveOutput refuses an edit after which a file would be written over what it gave as a live input.
func (p *plan) checkLiveOutput() error {
	if !slices.ContainsFunc(p.track.lanes, func(l *lane) bool {
		return slices.ContainsFunc(p.files, func(in *inputs.Input) bool { return in.Name == l.input.Name })
	}) {
		return nil
	}
	for old := range p.track.All() {
		for stage := range p.edition.All() {
			if play.IsSink(old) && replacesFiles(stage) && stage.Value("location") == old.Value("location") {
				return fmt.Errorf("%s: the input would no longer be live, and its frames would replace those that it has written; change the location too", stage.Place)
			}
		}
	}
	return nil
}

// replacesFiles holds for a sink that, given a file, would replace what is at its paths and is meant to stay.
func replacesFiles(stage *config.Stage) bool {
	if recording := stage.Recording("input"); recording != nil {
		return !recording.IsDated() && !recording.IsStream() && stage.Value("append") != "true"
	}
	return play.IsFramesink(stage) && stage.Value("update") != "true"
}

// rehearseChain has nothing to find where the head has not given a frame yet.
func rehearseChain(ctx context.Context, e *edition, h *head) error {
	sample := h.relay.Sample()
	if sample == nil {
		return nil
	}
	defer sample.Close()
	b, err := buildChain(e, sample)
	if err != nil {
		return err
	}
	b.StartAt(sample, b.Helpers[0])
	return rehearse(ctx, b, rehearsalDeadline)
}
