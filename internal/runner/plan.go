package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/framepipe/framepipe/internal/batch"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/inputs"
)

// plan is what a config means for one pipeline. Making it changes nothing, but that it reserves the names of new cameras.
type plan struct {
	track   *track
	edition *edition
	// untouched is set where the stages and the inputs stay, and restaged where the stages change.
	untouched, restaged bool

	files []*inputs.Input
	// playsStock is set for a stock source that is not live.
	playsStock bool
	lanes      []*lane
	// names has those of the cameras, in all pipelines.
	names map[*inputs.Input]*cameraName
	// moves are for the lanes that are new or change.
	moves []*move
}

// planAll plans a config. A pipeline whose inputs cannot be found keeps those that it has,
// so there are plans even with an error. For the first config, it also takes the output folder.
func (r *Runner) planAll(ctx context.Context, c *config.Config, first bool) ([]*plan, error) {
	tracks := r.matchTracks(c)
	listings, problems := make([]*listing, len(tracks)), make([]error, len(tracks))
	hasFiles := false
	for i, t := range tracks {
		if p := &c.Pipelines[i]; !r.keepsInputs(t, p, c.Output) {
			listings[i], problems[i] = r.find(ctx, p, c.Output)
			hasFiles = hasFiles || first && listings[i] != nil && (listings[i].hasFiles(p) || r.options.Watch && p.TakesInputs() && len(listings[i].Inputs) == 0)
		}
		if problems[i] == nil {
			problems[i] = r.checkInputs(&c.Pipelines[i], listings[i])
		}
		if problems[i] != nil {
			listings[i] = nil
		}
	}
	if err := errors.Join(problems...); first && err != nil {
		return nil, err
	} else if hasFiles {
		if _, err := r.batch.Book(batch.Folder(c)); err != nil {
			return nil, &outputError{err}
		}
	}
	// No two pipelines may go by one name in the records.
	inUse := map[string]bool{}
	for i, t := range tracks {
		if inUse[c.Pipelines[i].Name] = true; t.edition != nil {
			inUse[string(t.listing.recordedAs)] = true
		}
	}
	cameras := r.recallCameras(c, tracks, listings)
	for i, t := range tracks {
		p, found := &c.Pipelines[i], listings[i]
		if found != nil {
			problems[i] = r.name(t, t.edition, p, c, found, inUse)
			inUse[string(found.recordedAs)] = true
		}
		if found == nil || problems[i] != nil {
			if found = (&listing{Listing: &inputs.Listing{}}); t.edition != nil {
				found = t.listing
			}
		}
		listings[i] = found
	}
	names := cameras.nameNew(listings)
	plans := make([]*plan, len(tracks))
	for i, t := range tracks {
		plans[i] = r.plan(t, &c.Pipelines[i], listings[i], names)
	}
	err := errors.Join(append(problems, r.checkPaths(plans))...)
	if first && err != nil {
		for _, p := range plans {
			p.abandon()
		}
	}
	return plans, err
}

// outputError is why the output folder could not be taken.
type outputError struct{ error }

func (e *outputError) Unwrap() error { return e.error }

func (r *Runner) matchTracks(c *config.Config) []*track {
	tracks := make([]*track, len(c.Pipelines))
	unclaimed := slices.DeleteFunc(slices.Clone(r.tracks), func(t *track) bool {
		return slices.ContainsFunc(c.Pipelines, func(p config.Pipeline) bool { return p.Name == t.Name })
	})
	for i := range c.Pipelines {
		p := &c.Pipelines[i]
		if named := slices.IndexFunc(r.tracks, func(t *track) bool { return t.Name == p.Name }); named >= 0 {
			tracks[i] = r.tracks[named]
		} else if renamed := slices.IndexFunc(unclaimed, func(t *track) bool { return isRenamed(t.Pipeline, p) }); renamed >= 0 {
			tracks[i] = unclaimed[renamed]
			unclaimed = slices.Delete(unclaimed, renamed, renamed+1)
		} else {
			tracks[i] = r.newTrack()
		}
	}
	return tracks
}

// keepsInputs reports whether the inputs that a track has found will do for an edit.
func (r *Runner) keepsInputs(t *track, p *config.Pipeline, output string) bool {
	if t.edition == nil || !sameInputs(t.Pipeline, p) {
		return false
	}
	return config.SameStages(t.Stages, p.Stages) || !p.TakesInputs() ||
		!r.options.Watch && t.listing.output == output && slices.Equal(batch.Columns(t.Pipeline), batch.Columns(p))
}

// checkInputs takes nil for a listing that has passed before.
func (r *Runner) checkInputs(p *config.Pipeline, found *listing) error {
	if r.batch.Task.Count > 1 {
		if err := batch.CheckSplit(p); err != nil {
			return err
		}
	}
	if found != nil && len(batch.Columns(p)) > 0 {
		if i := slices.IndexFunc(found.Inputs, livePicker(p, found.Inputs)); i >= 0 {
			return fmt.Errorf("%s: %s is live, and only files take values from a table's rows; give it a pipeline of its own", p.Place, found.Inputs[i].Source())
		}
	}
	return nil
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

func (r *Runner) plan(t *track, p *config.Pipeline, found *listing, names map[*inputs.Input]*cameraName) *plan {
	e := &edition{Pipeline: p, listing: found, usage: r.newUsage(p, t.edition)}
	result := &plan{track: t, edition: e, names: names, restaged: t.edition == nil || !config.SameStages(t.Stages, p.Stages)}
	if !result.restaged && found == t.listing {
		result.untouched, result.lanes = true, t.lanes
		return result
	}
	takes := r.batch.Task.Takes
	if !p.TakesInputs() && takes(p.Name) {
		if result.playsStock = !surelyLive(p, ""); !result.playsStock {
			r.planLane(result, stockInput(p.Name))
		}
	}
	isLive := livePicker(p, found.Inputs)
	for _, in := range found.Inputs {
		if !isLive(in) || t.finite[in.Key()] {
			result.files = append(result.files, in)
		} else if takes(in.Name) {
			r.planLane(result, inputOf(in))
		}
	}
	return result
}

func (r *Runner) planLane(p *plan, in input) {
	var l *lane
	if i := slices.IndexFunc(p.track.lanes, func(l *lane) bool { return l.input.Name == in.Name }); i >= 0 {
		l = p.track.lanes[i]
	} else {
		l = r.newLane(in)
	}
	p.lanes = append(p.lanes, l)
	if p.restaged || l.edition == nil || l.input.location != in.location {
		p.moves = append(p.moves, &move{lane: l, to: p.edition, input: in, name: p.names[in.listed], keepsHead: l.head != nil && l.head.serves(p.edition, in)})
	}
}

// abandon undoes what verifying a plan has started.
func (p *plan) abandon() {
	for _, m := range p.moves {
		m.abandon()
	}
	p.edition.closeMeters(p.track.edition)
}
