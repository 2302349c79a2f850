package runner

import (
	"errors"
	"fmt"
	"slices"

	"github.com/framepipe/framepipe/elements/nvdecsrc"
	"github.com/framepipe/framepipe/elements/sink"
	"github.com/framepipe/framepipe/internal/address"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/gstx"
	"github.com/framepipe/framepipe/internal/property"
)

// Check finds the mistakes that only the real elements can tell, without starting any.
// The elements must be registered.
func Check(c *config.Config) error {
	var problems []error
	for i := range c.Pipelines {
		p := &c.Pipelines[i]
		b, err := buildWhole(p, nil, false)
		if err != nil {
			problems = append(problems, err)
			continue
		}
		b.Close()
		if slices.ContainsFunc(append([]string{""}, p.Inputs...), func(location string) bool { return surelyLive(p, location) }) {
			problems = append(problems, checkLive(p))
		}
	}
	return errors.Join(problems...)
}

// checkLive refuses what an input without an end cannot do.
func checkLive(p *config.Pipeline) error {
	var problems []error
	for stage, feeder := range p.All() {
		var err error
		if feeder == nil && !stage.Element.Stock {
			err = nvdecsrc.CheckLive(withLocation(p, "rtsp://camera"))
		} else if isFramesink(stage) {
			err = sink.CheckLive(stage.Values)
		}
		if err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", stage.Place, err))
		}
	}
	return errors.Join(problems...)
}

func withLocation(p *config.Pipeline, location string) []property.Value {
	return append([]property.Value{{Name: "location", Text: location}}, p.Stages[0].Values...)
}

// surelyLive tells from the config alone. An HTTP URL may be a camera or a file.
func surelyLive(p *config.Pipeline, location string) bool {
	if !p.Stages[0].Element.Stock {
		if scheme := address.Scheme(location); scheme == "http" || scheme == "https" {
			location = ""
		}
		return nvdecsrc.MayBeLive(withLocation(p, location))
	}
	b, err := build(p.Name, func(b *builder) error {
		_, err := b.append(node{}, p.Stages[:1])
		return err
	})
	if err != nil {
		return false
	}
	defer b.Close()
	return gstx.IsLive(b.stages[0].Element)
}

// livePicker returns what tells the inputs of a pipeline that are tried as live ones.
func livePicker(p *config.Pipeline) func(input) bool {
	all, suitable := surelyLive(p, ""), checkLive(p) == nil
	return func(in input) bool {
		return in.err == nil && (all || suitable && address.IsURL(in.location) && nvdecsrc.MayBeLive(withLocation(p, in.location)))
	}
}
