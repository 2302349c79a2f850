package runner

import (
	"cmp"
	"context"
	"slices"

	"github.com/framepipe/framepipe/internal/batch"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/live"
)

// commit puts plans into effect. isEdit is false for the first config and for a rollback.
func (r *Runner) commit(ctx context.Context, c *config.Config, plans []*plan, isEdit bool) {
	removedInputs, removed := r.liveInputs(), slices.Clone(r.pipelines)
	var swaps []*live.Swap
	for _, p := range plans {
		removed = slices.DeleteFunc(removed, func(running *pipelineState) bool { return running == p.pipeline })
		removedInputs = slices.DeleteFunc(removedInputs, func(in *live.Input) bool { return slices.Contains(p.live, in) })
		swaps = append(swaps, p.swaps...)
	}
	live.StopReplaced(ctx, removedInputs, swaps)
	r.announceStopped(removedInputs)

	r.mu.Lock()
	defer r.mu.Unlock()
	var displaced []version
	for _, p := range removed {
		if len(p.live) > 0 {
			displaced = append(displaced, p.version())
		}
		p.Stats.Close(nil)
		p.queue.Set(batch.Work{})
		if p.stock != nil {
			p.stock.Stop()
		}
	}
	r.config, r.pipelines = c, nil
	for _, plan := range plans {
		p := plan.pipeline
		r.pipelines = append(r.pipelines, p)
		if p.generation == nil {
			p.displaced = displaced
		} else if isEdit && !plan.untouched() {
			p.saveVersion(slices.ContainsFunc(p.live, func(in *live.Input) bool { return in.OnTrial }))
		}
		plan.install()
		if !plan.untouched() {
			r.setFiles(p, plan.files)
		}
		if plan.playsStock && (p.stock == nil || r.options.Watch && !p.stock.Playing()) {
			r.playStock(ctx, p)
		}
		for _, swap := range plan.swaps {
			r.completeSwap(swap, isEdit || len(p.history) > 0)
		}
		for _, row := range plan.badRows {
			row.input.Refuse(row.name, row.cause)
		}
		for file, text := range p.tables {
			r.follow(ctx, file, text)
		}
		r.noteLabels(p)
		p.forgetRemovedInputs()
	}
}

// install makes the planned generation the pipeline's own. Files that have begun finish under the old one.
func (p *plan) install() {
	p.statsBefore().Close(p.next.Stats)
	p.pipeline.generation, p.pipeline.live, p.pipeline.hasEmpty = p.next, p.live, p.next.listing.HasEmpty
	p.pipeline.tables = p.pipeline.cameraTables(p.next)
	for _, in := range p.live {
		in.Listed = cmp.Or(p.listed[in], in.Listed)
		in.Generation = p.next.camera(in.Listed).Generation
	}
}
