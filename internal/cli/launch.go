package cli

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/framepipe/framepipe/internal/batch"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/describe"
	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/live"
	"github.com/framepipe/framepipe/internal/report"
)

// launchLines returns a description of each pipeline, on a line of its own. Its notes go to standard error.
func launchLines(ctx context.Context, c *config.Config) (lines string, _ error) {
	if err := checkElements(c); err != nil {
		return "", err
	}
	for i := range c.Pipelines {
		p, in, notes, err := withFirstInput(ctx, &c.Pipelines[i], c.Output)
		if err != nil {
			return "", fmt.Errorf("%s: %w", c.Pipelines[i].Place, err)
		}
		in.Live = live.IsCertain(p, in.Location)
		line, more := describe.Launch(p, in)
		for _, note := range append(notes, more...) {
			fmt.Fprintln(os.Stderr, report.Printable("note: "+p.Name+": "+note))
		}
		lines += line + "\n"
	}
	return lines, nil
}

// withFirstInput returns the stages that a pipeline's first input gets, and that input.
func withFirstInput(ctx context.Context, p *config.Pipeline, output string) (_ *config.Pipeline, in describe.LaunchInput, notes []string, _ error) {
	if !p.ListsInputs() {
		return p, describe.LaunchInput{Name: p.Name}, nil, nil
	} else if len(p.Inputs) == 0 {
		return p, in, []string{"it has no inputs; name one after the config to get a line that gst-launch can run"}, nil
	}
	found, err := inputs.Find(ctx, p.Inputs, inputs.Options{Output: output, Needs: p.Needs()})
	if err != nil {
		return nil, in, nil, err
	}
	inputs.Name(found.Inputs, slices.Values([]inputs.Known(nil)), nil)
	first := found.Inputs[0]
	if first.Err != nil {
		notes = append(notes, first.Source()+": "+first.Err.Error())
	}
	if len(found.Inputs) > 1 {
		notes = append(notes, fmt.Sprintf("gst-launch plays one input, so this is the first of %d", len(found.Inputs)))
	}
	if live.IsCertain(p, first.Location) {
		p, err = live.Resolve(p, first)
	} else {
		p, err = batch.Resolve(p, first)
	}
	return p, describe.LaunchInput{Location: first.Location, Name: first.Name}, notes, err
}
