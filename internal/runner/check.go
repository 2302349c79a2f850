package runner

import (
	"errors"
	"fmt"
	"slices"

	"github.com/framepipe/framepipe/elements/nvdecsrc"
	"github.com/framepipe/framepipe/elements/sink"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/play"
)

// Check finds the mistakes that only the real elements can tell, without starting any.
// The elements must be registered.
func Check(c *config.Config) error {
	var problems []error
	for i := range c.Pipelines {
		p := &c.Pipelines[i]
		b, err := play.Whole(p, nil, false)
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
		} else if play.IsFramesink(stage) {
			err = sink.CheckLive(stage.Values)
		}
		if err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", stage.Place, err))
		}
	}
	return errors.Join(problems...)
}
