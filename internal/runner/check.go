package runner

import (
	"errors"
	"slices"

	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/live"
	"github.com/framepipe/framepipe/internal/play"
	"github.com/framepipe/framepipe/internal/source/demux"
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
