package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/framepipe/framepipe/internal/address"
	"github.com/framepipe/framepipe/internal/batch"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/property"
	"github.com/framepipe/framepipe/internal/records"
)

// input is one that plays in this process: a live one, or a stock source.
type input struct {
	// Input has no secrets, unlike location.
	frame.Input
	location string
	// listed is nil for a stock source.
	listed *inputs.Input
}

func inputOf(in *inputs.Input) input {
	return input{frame.Input{Source: in.Source(), Name: in.Name}, in.Location, in}
}

// values are the properties that the runner gives the input's source.
func (in input) values() []property.Value {
	if in.listed == nil {
		return nil
	}
	return batch.SourceValues(in.listed, 0)
}

func (in input) cameraKey() string { return output.CameraKey(address.WithoutLogin(in.location)) }

// listing is a pipeline's inputs, as one search has found them.
type listing struct {
	*inputs.Listing
	// output is the folder whose records have named them, and recordedAs the pipeline's name there.
	output     string
	recordedAs records.Text
}

func (r *Runner) find(ctx context.Context, p *config.Pipeline, output string) (*listing, error) {
	if !p.TakesInputs() {
		return &listing{Listing: &inputs.Listing{}}, nil
	}
	usual := cmp.Or(r.options.UsualOutput, output)
	found, err := inputs.Find(ctx, p.Inputs, inputs.Options{
		Output: usual, Columns: batch.Columns(p), MayBeEmpty: r.options.Watch,
		Written: func(folders []string) func(string) bool { return records.Written(ctx, usual, folders) },
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", p.Place, err)
	}
	return &listing{Listing: found, output: output}, nil
}

// hasFiles reports whether some input is sure not to be live.
func (l *listing) hasFiles(p *config.Pipeline) bool {
	isLive := livePicker(p, l.Inputs)
	return slices.ContainsFunc(l.Inputs, func(in *inputs.Input) bool { return !isLive(in) })
}

// name gives each input a name of its own. An input keeps the one that it has in the
// records, or in this run, and so does a camera that the output folder remembers.
// inUse are the pipelines whose records are not to be taken over.
func (r *Runner) name(t *track, before *edition, p *config.Pipeline, c *config.Config, l *listing, inUse map[string]bool) error {
	if !p.TakesInputs() {
		return nil
	}
	r.keepLiveNames(t, l)
	var known []inputs.Known
	for _, in := range t.queue.Unrecorded() {
		source, key := in.Recorded()
		known = append(known, inputs.Known{Name: in.Name, Source: source, Key: key, Labels: inputs.HashLabels(in.Row.LabelsJSON())})
	}
	l.recordedAs = records.Text(p.Name)
	if slices.ContainsFunc(l.Inputs, func(in *inputs.Input) bool { return !surelyLive(p, in.Location) }) || r.options.Watch {
		names, err := r.batch.Names(batch.Folder(c), p)
		if err == nil {
			l.recordedAs = recordedAs(names, before, p, c, inUse)
			known = append(known, names.Known(l.recordedAs, l.Inputs)...)
		} else if l.hasFiles(p) {
			return err
		}
	}
	inputs.Name(l.Inputs, slices.Values(known), camerasNames(c.Output))
	return nil
}

// recordedAs returns a pipeline's name in the records. After an edit it has the same, which the
// records may not know yet, unless it has left a location or another pipeline has taken the name.
func recordedAs(names records.Names, before *edition, p *config.Pipeline, c *config.Config, inUse map[string]bool) records.Text {
	locations, earlier := batch.Locations(p, c.Output), ""
	if before != nil && before.listing.output == c.Output {
		earlier = string(before.listing.recordedAs)
	}
	if earlier != "" && len(batch.Without(batch.Locations(before.Pipeline, c.Output), locations)) == 0 &&
		!slices.ContainsFunc(c.Pipelines, func(other config.Pipeline) bool { return other.Name != p.Name && other.Name == earlier }) {
		return records.Text(earlier)
	}
	return names.Pipeline(p.Name, locations, func(name string) bool { return name == earlier || inUse[name] && name != p.Name })
}

// keepLiveNames gives the live inputs that are still listed the names that they have.
func (r *Runner) keepLiveNames(t *track, l *listing) {
	live := map[string]*inputs.Input{}
	r.locked(func() {
		for _, lane := range t.lanes {
			if in := lane.input.listed; in != nil {
				live[address.WithoutLogin(in.Location)] = in
			}
		}
	})
	for i := 0; i < len(l.Inputs) && len(live) > 0; i++ {
		if key := address.WithoutLogin(l.Inputs[i].Location); live[key] != nil {
			l.Inputs[i].Name = cmp.Or(l.Inputs[i].Name, live[key].Name)
			delete(live, key)
		}
	}
}
