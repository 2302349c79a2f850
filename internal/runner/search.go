package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/framepipe/framepipe/internal/address"
	"github.com/framepipe/framepipe/internal/batch"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/live"
	"github.com/framepipe/framepipe/internal/records"
	"github.com/framepipe/framepipe/internal/records/index"
)

// listing is a pipeline's inputs, as one search has found them.
type listing struct {
	*inputs.Listing
	// output is the folder whose records have named the inputs, and recordedAs is the pipeline's name there.
	output     string
	recordedAs records.Text
}

func (r *Runner) find(ctx context.Context, p *config.Pipeline, output string, saved inputs.Lists) (*listing, error) {
	if !p.ListsInputs() {
		return &listing{Listing: &inputs.Listing{}}, nil
	}
	usual := cmp.Or(r.options.UsualOutput, output)
	found, err := inputs.Find(ctx, p.Inputs, inputs.Options{
		Output: usual, Needs: p.Needs(), Saved: saved, MayBeEmpty: r.options.Watch,
		Written: func(folders []string) func(string) bool { return records.Written(ctx, usual, folders) },
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", p.Place, err)
	}
	return &listing{Listing: found, output: output}, nil
}

// hasFiles reports whether some input is sure not to be live.
func (g *generation) hasFiles() bool {
	return slices.ContainsFunc(g.listing.Inputs, func(in *inputs.Input) bool { return !g.isLive(in) })
}

// nameInputs names the inputs of every new listing, and returns the names of all cameras.
func (r *Runner) nameInputs(c *config.Config, plans []*plan) map[*inputs.Input]*live.Name {
	cameras, listed := r.nameFiles(c, plans)
	return cameras.Assign(listed)
}

// nameFiles changes nothing on disk. The cameras among the listed inputs have yet to be assigned their names.
func (r *Runner) nameFiles(c *config.Config, plans []*plan) (cameras *live.Namer, listed [][]*inputs.Input) {
	cameras = &live.Namer{Config: c, RecordsFolder: batch.Folder(c), Running: r.liveInputs(), Takes: r.batch.Task.Takes, Log: r.log}
	cameras.Recorded = func(p *config.Pipeline) (map[string]string, error) {
		names, err := r.batch.Names(cameras.RecordsFolder, p)
		if err != nil {
			return nil, err
		}
		return names.Sources(), nil
	}
	// No two pipelines may have the same name in the records.
	inUse := map[string]bool{}
	for _, p := range plans {
		inUse[p.next.Name] = true
		if p.pipeline.generation != nil {
			inUse[string(p.pipeline.listing.recordedAs)] = true
		}
		if p.searched && !p.newStages { // the stored names cannot tell the rows of one URL apart
			r.keepLiveNames(p.pipeline, p.next.listing)
		}
		for _, in := range p.next.listing.Inputs {
			if p.pipeline.playsLive(p.next, in) {
				cameras.Add(p.next.camera(in).Pipeline, in)
			}
		}
	}
	cameras.Recall()
	for _, p := range plans {
		if p.searched {
			p.err = r.nameListing(p.pipeline, p.pipeline.generation, p.next, c, inUse)
			inUse[string(p.next.listing.recordedAs)] = true
			if p.err != nil {
				p.keepListing()
			}
		}
		listed = append(listed, p.next.listing.Inputs)
	}
	return cameras, listed
}

// nameListing gives each of a generation's inputs a name of its own. An input keeps the name that it has
// in the records or in this run. inUse has the pipelines whose records must not be taken over.
func (r *Runner) nameListing(p *pipelineState, before, g *generation, c *config.Config, inUse map[string]bool) error {
	if !g.ListsInputs() {
		return nil
	}
	l := g.listing
	r.keepLiveNames(p, l)
	var known []inputs.Known
	for _, in := range p.queue.Unrecorded() {
		source, key := in.Recorded()
		known = append(known, inputs.Known{Name: in.Name, Source: source, Key: key, Labels: inputs.HashLabels(in.Cells().LabelsJSON())})
	}
	l.recordedAs = records.Text(g.Name)
	mayBeFile := func(in *inputs.Input) bool { return g.TakesInputs() && !live.IsCertain(g.Pipeline, in.Location) }
	if r.options.Watch || slices.ContainsFunc(l.Inputs, mayBeFile) {
		names, err := r.batch.Names(batch.Folder(c), g.Pipeline)
		if err == nil {
			l.recordedAs = recordedAs(names, before, g.Pipeline, c, inUse)
			known = append(known, names.Known(l.recordedAs, l.Inputs)...)
		} else if g.hasFiles() {
			return err
		}
	}
	inputs.Name(l.Inputs, slices.Values(known), live.StoredNames(c.Output))
	return nil
}

// recordedAs returns a pipeline's name in the records. An edit keeps that name, which the records may
// not have yet, unless it drops one of the pipeline's locations or gives the name to another pipeline.
func recordedAs(names index.Names, before *generation, p *config.Pipeline, c *config.Config, inUse map[string]bool) records.Text {
	locations, earlier := batch.Locations(p, c.Output), ""
	if before != nil && before.listing.output == c.Output {
		earlier = string(before.listing.recordedAs)
	}
	if earlier != "" && len(batch.Without(batch.Locations(before.Pipeline, c.Output), locations)) == 0 &&
		(earlier == p.Name || !hasPipeline(c.Pipelines, earlier)) {
		return records.Text(earlier)
	}
	return names.Pipeline(p.Name, locations, func(name string) bool { return name == earlier || inUse[name] && name != p.Name })
}

// keepLiveNames gives the running live inputs that are still listed the names that they have, unless
// a row asks for one. Of several rows with one location, those that have not changed go first.
func (r *Runner) keepLiveNames(p *pipelineState, l *listing) {
	running := map[string][]*inputs.Input{}
	r.locked(func() {
		for _, in := range p.live {
			key := address.WithoutLogin(in.Listed.Location)
			running[key] = append(running[key], in.Listed)
		}
	})
	if len(running) == 0 {
		return
	}
	taken := map[string]bool{}
	for _, in := range l.Inputs {
		taken[in.Name] = true
	}
	for _, mayDiffer := range []bool{false, true} {
		for _, in := range l.Inputs {
			for _, old := range running[address.WithoutLogin(in.Location)] {
				if in.Name == "" && !taken[old.Name] && (mayDiffer || changedCells(old, in) == nil) {
					in.Name, taken[old.Name] = old.Name, true
				}
			}
		}
	}
}
