package runner

import (
	"context"
	"errors"
	"slices"

	"github.com/framepipe/framepipe/internal/batch"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/live"
	"github.com/framepipe/framepipe/internal/report/stats"
)

// plan is what a config means for one pipeline. Making it changes nothing, except that it reserves the names of new cameras.
type plan struct {
	pipeline *pipelineState
	next     *generation
	// saved has the texts to read in place of some tables.
	saved inputs.Lists
	// searched is set if next has a new listing. With err, the pipeline keeps the inputs that it has.
	searched bool
	err      error
	// newStages is set unless the pipeline is running with the same stages.
	newStages bool

	files []*inputs.Input
	// playsStock is set for a stock source that is not live.
	playsStock bool
	live       []*live.Input
	// swaps are for the live inputs that are new or change.
	swaps   []*live.Swap
	badRows []badRow
	// listed has each live input as next lists it, unless the plan is untouched.
	listed map[*live.Input]*inputs.Input
	// rowChanges is what describeRows said before the commit.
	rowChanges []string
}

func (p *plan) untouched() bool { return !p.newStages && !p.searched }

// planStart plans the first config, and opens the records of its output folder if it has files.
func (r *Runner) planStart(ctx context.Context) ([]*plan, error) {
	plans := r.findInputs(ctx, r.config, nil)
	if err := planErrors(plans); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(plans, func(p *plan) bool {
		return p.next.hasFiles() || r.options.Watch && p.next.TakesInputs() && len(p.next.listing.Inputs) == 0
	}) {
		if err := r.batch.OpenRecords(batch.Folder(r.config)); err != nil {
			return nil, &outputError{err}
		}
	}
	if err := r.finishPlans(r.config, plans); err != nil {
		abandon(plans)
		return nil, err
	}
	return plans, nil
}

// planEdit returns plans that can be committed even with an error. saved is nil, or has the tables for each pipeline.
func (r *Runner) planEdit(ctx context.Context, c *config.Config, saved []inputs.Lists) ([]*plan, error) {
	plans := r.findInputs(ctx, c, saved)
	return plans, r.finishPlans(c, plans)
}

func planErrors(plans []*plan) error {
	var problems []error
	for _, p := range plans {
		problems = append(problems, p.err)
	}
	return errors.Join(problems...)
}

// findInputs begins a plan for each pipeline of a config, and searches for the inputs that may have changed.
func (r *Runner) findInputs(ctx context.Context, c *config.Config, saved []inputs.Lists) (plans []*plan) {
	for i, running := range matchPipelines(r.pipelines, c) {
		if running == nil {
			running = &pipelineState{queue: r.batch.NewQueue(), knownFiles: map[string]bool{}}
		}
		p := &plan{pipeline: running, next: &generation{Generation: live.Generation{Pipeline: &c.Pipelines[i]}}}
		if saved != nil {
			p.saved = saved[i]
		}
		p.newStages = running.generation == nil || !config.SameStages(running.Stages, p.next.Stages)
		if p.err = r.search(ctx, p, c.Output); p.err != nil || !p.searched {
			p.keepListing()
		}
		plans = append(plans, p)
	}
	return plans
}

// matchPipelines returns the running pipeline, or nil, that each pipeline of a config continues.
// A new name that has an input in common with a name that is gone counts as a renaming.
func matchPipelines(running []*pipelineState, c *config.Config) []*pipelineState {
	matched := make([]*pipelineState, len(c.Pipelines))
	gone := slices.DeleteFunc(slices.Clone(running), func(p *pipelineState) bool { return hasPipeline(c.Pipelines, p.Name) })
	for i, next := range c.Pipelines {
		sharesInput := func(p *pipelineState) bool {
			return slices.ContainsFunc(p.Inputs, func(old inputs.Entry) bool {
				return slices.ContainsFunc(next.Inputs, func(e inputs.Entry) bool { return e.Location == old.Location })
			})
		}
		if named := slices.IndexFunc(running, func(p *pipelineState) bool { return p.Name == next.Name }); named >= 0 {
			matched[i] = running[named]
		} else if renamed := slices.IndexFunc(gone, sharesInput); renamed >= 0 {
			matched[i] = gone[renamed]
			gone = slices.Delete(gone, renamed, renamed+1)
		}
	}
	return matched
}

func hasPipeline(pipelines []config.Pipeline, name string) bool {
	return slices.ContainsFunc(pipelines, func(p config.Pipeline) bool { return p.Name == name })
}

// search gives the plan a new listing, unless the pipeline's own will do.
func (r *Runner) search(ctx context.Context, p *plan, output string) error {
	if !p.keepsInputs(output, r.options.Watch) {
		found, err := r.find(ctx, p.next.Pipeline, output, p.saved)
		if err != nil {
			return err
		}
		p.searched = true
		p.next.setListing(found)
	}
	if r.batch.Task.Count > 1 {
		return batch.CheckSplit(p.next.Pipeline)
	}
	return nil
}

// keepsInputs reports whether the inputs that the pipeline has found will do for the edit.
func (p *plan) keepsInputs(output string, watch bool) bool {
	before, after := p.pipeline.generation, p.next
	switch {
	case before == nil || before.TakesInputs() != after.TakesInputs() || before.ListsInputs() != after.ListsInputs():
		return false
	case !after.ListsInputs(): // a stock source's one input is named after its pipeline
		return before.Name == after.Name
	case !slices.EqualFunc(before.Inputs, after.Inputs, inputs.Entry.Equal) || p.tablesChange():
		return false
	default:
		return !p.newStages || !watch && before.listing.output == output && slices.Equal(before.NeededColumns(), after.NeededColumns())
	}
}

func (p *plan) keepListing() {
	kept := &listing{Listing: &inputs.Listing{}}
	if p.pipeline.generation != nil {
		kept = p.pipeline.listing
	}
	p.searched = false
	p.next.setListing(kept)
}

// finishPlans names the inputs, and divides them between the batch and package live.
func (r *Runner) finishPlans(c *config.Config, plans []*plan) error {
	cameraNames := r.nameInputs(c, plans)
	for _, p := range plans {
		p.next.Stats = r.stats.Pipeline(p.next.Pipeline, p.statsBefore())
		r.divideInputs(p, cameraNames)
	}
	return errors.Join(planErrors(plans), checkPaths(plans, r.options))
}

func (p *plan) statsBefore() *stats.Pipeline {
	if p.pipeline.generation == nil {
		return nil
	}
	return p.pipeline.Stats
}

func (r *Runner) divideInputs(p *plan, cameraNames map[*inputs.Input]*live.Name) {
	if p.untouched() {
		p.live = p.pipeline.live
		return
	}
	p.listed = map[*live.Input]*inputs.Input{}
	takes := r.batch.Task.Takes
	if !p.next.ListsInputs() && takes(p.next.Name) {
		p.playsStock = !live.IsCertain(p.next.Pipeline, "")
		if !p.playsStock {
			p.addLive(r.host, &inputs.Input{Name: p.next.Name}, nil)
		}
	}
	for _, in := range p.next.listing.Inputs {
		if !p.pipeline.playsLive(p.next, in) {
			p.files = append(p.files, in)
		} else if takes(in.Name) {
			p.addLive(r.host, in, cameraNames[in])
		}
	}
}

// abandon undoes what planning and a dry run have started.
func abandon(plans []*plan) {
	for _, p := range plans {
		for _, swap := range p.swaps {
			swap.Abandon()
		}
		for _, row := range p.badRows {
			row.name.Release()
		}
		p.next.Stats.Close(p.statsBefore())
	}
}
