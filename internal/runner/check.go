package runner

import (
	"context"
	"errors"
	"slices"

	"github.com/framepipe/framepipe/internal/address"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/live"
	"github.com/framepipe/framepipe/internal/play"
	"github.com/framepipe/framepipe/internal/source/demux"
	"github.com/framepipe/framepipe/internal/storage"
)

// Check finds the mistakes that only the real elements can reveal, without starting any.
// The elements must be registered.
func Check(c *config.Config) error {
	var problems []error
	for i := range c.Pipelines {
		p := &c.Pipelines[i]
		b, err := play.BuildAll(p, false)
		if err != nil {
			problems = append(problems, err)
			continue
		}
		b.Close()
		if live.IsCertain(p, "") || slices.ContainsFunc(p.Inputs, func(e inputs.Entry) bool { return live.IsCertain(p, e.Location) }) {
			problems = append(problems, live.Check(p))
		}
	}
	return errors.Join(problems...)
}

// CheckRows finds the mistakes in inline rows, and reads no file. A run is more lenient: there a bad cell fails only its input.
func CheckRows(ctx context.Context, c *config.Config) error {
	var problems []error
	for i := range c.Pipelines {
		p := &c.Pipelines[i]
		written := slices.DeleteFunc(slices.Clone(p.Inputs), func(e inputs.Entry) bool {
			return e.Row == nil && (!address.IsURL(e.Location) || storage.IsRemote(e.Location))
		})
		found, err := inputs.Find(ctx, written, inputs.Options{Needs: p.Needs()})
		if err != nil {
			problems = append(problems, err)
			continue
		}
		g := &generation{Generation: live.Generation{Pipeline: p}}
		g.setListing(&listing{Listing: found})
		inputs.Name(found.Inputs, nil, nil)
		for _, in := range found.Inputs {
			_, err := g.resolve(in)
			problems = append(problems, err)
		}
		problems = append(problems, checkPaths([]*plan{{next: g}}, Options{}))
	}
	return errors.Join(problems...)
}

// Prepare calls check, which registers the elements. If the config may have files, it starts
// the worker first, so that the worker loads its libraries in the meantime.
func (o *Options) Prepare(c *config.Config, check func(*config.Config) error) error {
	if slices.ContainsFunc(c.Pipelines, mayHaveFiles) {
		o.StartWorker()
	}
	return check(c)
}

// mayHaveFiles needs no registered element.
func mayHaveFiles(p config.Pipeline) bool {
	return p.TakesInputs() && slices.ContainsFunc(p.Inputs, func(e inputs.Entry) bool {
		return !live.IsCertain(&p, e.Location) && !demux.Location(e.Location).IsHTTP()
	})
}
