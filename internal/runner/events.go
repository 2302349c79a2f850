package runner

import (
	"context"
	"slices"
	"time"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/live"
	"github.com/framepipe/framepipe/internal/report"
	"github.com/framepipe/framepipe/internal/report/events"
)

// followed has the live inputs and stock sources whose start has been announced, and whose end has not.
type followed struct {
	live  []*followedInput
	stock []followedStock
}

type followedInput struct {
	*live.Input
	events.Outages
}

type followedStock struct {
	*live.StockRun
	pipeline string
}

func (r *Runner) announceLive(in *live.Input, state events.InputState) {
	r.options.Events.Input(in.Generation.Name, live.Identify(in.Listed), state, "")
}

// completeSwap announces the input before it can write a frame. The caller holds the lock.
func (r *Runner) completeSwap(swap *live.Swap, onTrial bool) {
	i := slices.IndexFunc(r.followed.live, func(f *followedInput) bool { return f.Input == swap.Input })
	if i < 0 {
		i, r.followed.live = len(r.followed.live), append(r.followed.live, &followedInput{Input: swap.Input})
		r.announceLive(swap.Input, events.Started)
	} else {
		r.announceOutages(r.followed.live[i])
	}
	swap.Complete(onTrial)
	r.followed.live[i].Reconnects = swap.Input.Generation.TakesInputs()
	r.followed.live[i].Edited(swap.Input.Status())
}

// playStock starts a pipeline's stock source that is not live. The caller holds the lock.
func (r *Runner) playStock(ctx context.Context, p *pipelineState) {
	r.announceChanges()
	r.options.Events.Input(p.Name, frame.Input{Name: p.Name}, events.Started, "")
	p.stock = r.host.PlayStock(ctx, p.Generation, p.stock != nil)
	r.stockRuns, r.followed.stock = append(r.stockRuns, p.stock), append(r.followed.stock, followedStock{p.stock, p.Name})
}

// unfollow reports whether the input's end had yet to be announced.
func (r *Runner) unfollow(in *live.Input) bool {
	before := len(r.followed.live)
	r.followed.live = slices.DeleteFunc(r.followed.live, func(f *followedInput) bool { return f.Input == in })
	return len(r.followed.live) < before
}

// announceStopped is for live inputs that were stopped, once their files are finished.
func (r *Runner) announceStopped(stopped []*live.Input) {
	for _, in := range stopped {
		if r.unfollow(in) {
			r.announceLive(in, events.Stopped)
		}
	}
}

func (r *Runner) announceOutages(f *followedInput) {
	if r.options.Events != nil {
		f.Update(r.options.Events, f.Generation.Name, f.Status(), time.Now())
	}
}

// announceChanges announces outages, and the inputs that have ended. The caller holds the lock.
func (r *Runner) announceChanges() {
	r.followed.live = slices.DeleteFunc(r.followed.live, func(f *followedInput) bool {
		if f.Active() {
			r.announceOutages(f)
		} else if f.Status().State == report.Ended {
			r.announceLive(f.Input, events.Done)
		}
		return !f.Active()
	})
	r.followed.stock = slices.DeleteFunc(r.followed.stock, func(f followedStock) bool {
		if f.Playing() {
			return false
		}
		if state := f.State(); state == report.Ended {
			r.options.Events.Input(f.pipeline, frame.Input{Name: f.pipeline}, events.Done, "")
		} else if state != report.Failed {
			r.options.Events.Input(f.pipeline, frame.Input{Name: f.pipeline}, events.Stopped, "")
		}
		return true
	})
}

// failLive is fail for the inputs of package live. The batch announces its own.
func (r *Runner) failLive(pipeline string, in frame.Input, cause string) {
	r.fail(pipeline, in, cause)
	r.options.Events.Input(pipeline, in, events.Failed, cause)
}
