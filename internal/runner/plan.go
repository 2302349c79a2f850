package runner

import (
	"slices"

	"github.com/framepipe/framepipe/internal/config"
)

// plan is what a config means for one pipeline. Making it changes nothing.
type plan struct {
	track   *track
	edition *edition
	// untouched is set where the stages and the inputs stay, and restaged where the stages change.
	untouched, restaged bool

	files []input
	lanes []*lane
	// moves are for the lanes that are new or change.
	moves []*move
}

func (r *Runner) planAll(c *config.Config) []*plan {
	plans := make([]*plan, len(c.Pipelines))
	unclaimed := slices.DeleteFunc(slices.Clone(r.tracks), func(t *track) bool {
		return slices.ContainsFunc(c.Pipelines, func(p config.Pipeline) bool { return p.Name == t.Name })
	})
	for i := range c.Pipelines {
		p := &c.Pipelines[i]
		t := newTrack()
		if named := slices.IndexFunc(r.tracks, func(t *track) bool { return t.Name == p.Name }); named >= 0 {
			t = r.tracks[named]
		} else if renamed := slices.IndexFunc(unclaimed, func(t *track) bool { return isRenamed(t.Pipeline, p) }); renamed >= 0 {
			t = unclaimed[renamed]
			unclaimed = slices.Delete(unclaimed, renamed, renamed+1)
		}
		plans[i] = r.plan(t, p, c.Output)
	}
	return plans
}

// isRenamed takes a new pipeline for one that has gone if they have an input in common.
func isRenamed(gone, added *config.Pipeline) bool {
	return slices.ContainsFunc(gone.Inputs, func(input string) bool { return slices.Contains(added.Inputs, input) })
}

// sameInputs knows that a stock source's one input is named after its pipeline.
func sameInputs(a, b *config.Pipeline) bool {
	if stock := a.Stages[0].Element.Stock; stock || b.Stages[0].Element.Stock {
		return stock == b.Stages[0].Element.Stock && a.Name == b.Name
	}
	return slices.Equal(a.Inputs, b.Inputs)
}

func (r *Runner) plan(t *track, p *config.Pipeline, output string) *plan {
	e := &edition{Pipeline: p, records: r.newRecords(p, t.edition)}
	result := &plan{track: t, edition: e, restaged: t.edition == nil || !config.SameStages(t.Stages, p.Stages)}
	if t.edition != nil && sameInputs(t.Pipeline, p) {
		e.inputs, e.ignored, e.names = t.inputs, t.ignored, t.names
		if !result.restaged {
			result.untouched, result.lanes = true, t.lanes
			return result
		}
	} else {
		e.inputs, e.ignored = findInputs(p, output)
		remembered := r.rememberedNames(p.Name, output)
		r.locked(func() { e.names = t.name(e.inputs, remembered) })
	}

	isLive := livePicker(p, e.inputs)
	for _, in := range e.inputs {
		if t.finite[in.key] || !isLive(in) {
			result.files = append(result.files, in)
			continue
		}
		var l *lane
		if i := slices.IndexFunc(t.lanes, func(l *lane) bool { return l.input.Name == in.Name }); i >= 0 {
			l = t.lanes[i]
		} else {
			l = r.newLane(in)
		}
		result.lanes = append(result.lanes, l)
		if result.restaged || l.edition == nil || l.input.location != in.location {
			result.moves = append(result.moves, &move{lane: l, to: e, input: in, keepsHead: l.head != nil && l.head.serves(e, in)})
		}
	}
	return result
}

// abandon undoes what verifying a plan has started.
func (p *plan) abandon() {
	for _, m := range p.moves {
		m.abandon()
	}
	p.edition.closeRecords(p.track.edition)
}
