package runner

import (
	"context"
	"fmt"
	"slices"

	"github.com/framepipe/framepipe/internal/address"
	"github.com/framepipe/framepipe/internal/batch"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/property"
	"github.com/framepipe/framepipe/internal/records"
	"github.com/framepipe/framepipe/internal/store"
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

func (in input) cameraKey() string { return store.CameraKey(address.WithoutLogin(in.location)) }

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
	found, err := inputs.Find(ctx, p.Inputs, inputs.Options{Output: output, Columns: batch.Columns(p), MayBeEmpty: r.options.Watch})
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
func (r *Runner) name(t *track, p *config.Pipeline, c *config.Config, l *listing) error {
	if !p.TakesInputs() {
		return nil
	}
	var known []inputs.Known
	inUse := map[string]bool{}
	for _, in := range t.namedInputs(r, l) {
		source, key := in.Recorded()
		known, inUse[in.Name] = append(known, inputs.Known{Name: in.Name, Source: source, Key: key, Labels: inputs.HashLabels(in.Row.LabelsJSON())}), true
	}
	l.recordedAs = records.Text(p.Name)
	if slices.ContainsFunc(l.Inputs, func(in *inputs.Input) bool { return !surelyLive(p, in.Location) }) || r.options.Watch {
		names, err := r.batch.Names(c.Output)
		if err == nil {
			l.recordedAs = names.Pipeline(p.Name, batch.Locations(p, c.Output), func(name string) bool {
				return slices.ContainsFunc(c.Pipelines, func(other config.Pipeline) bool { return other.Name == name })
			})
			known = append(known, slices.DeleteFunc(names.Known(l.recordedAs, l.Inputs), func(k inputs.Known) bool { return inUse[k.Name] })...)
		} else if l.hasFiles(p) {
			return err
		}
	}
	inputs.Name(l.Inputs, slices.Values(known), r.rememberedNames(p.Name, c.Output))
	return nil
}

// namedInputs are those whose names only this run knows: the files that are under way, and
// the live inputs that are still listed.
func (t *track) namedInputs(r *Runner, l *listing) []*inputs.Input {
	named, live := t.queue.Unrecorded(), map[string]*inputs.Input{}
	r.locked(func() {
		for _, lane := range t.lanes {
			if in := lane.input.listed; in != nil {
				live[in.Key()] = in
			}
		}
	})
	for i := 0; i < len(l.Inputs) && len(live) > 0; i++ {
		if key := l.Inputs[i].Key(); live[key] != nil {
			named = append(named, live[key])
			delete(live, key)
		}
	}
	return named
}
