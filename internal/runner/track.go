package runner

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/framepipe/framepipe/internal/batch"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/gstx"
	"github.com/framepipe/framepipe/internal/inputs"
)

// track is one of the config's pipelines, through all of its edits.
type track struct {
	*edition
	// earlier are the versions to go back through if an edit fails, from the last that was proven.
	earlier []config.Pipeline
	// displaced are the live pipelines that the edit which added it took away.
	displaced []config.Pipeline
	// files are the inputs that the queue was last given, and finite has the keys of the
	// URLs that turned out to be files.
	queue  *batch.Queue
	files  []*inputs.Input
	finite map[string]bool
	// hasEmpty is that of the last search.
	hasEmpty bool
	// searchProblem is why the last search for new files failed.
	searchProblem string
	lanes         []*lane
	stock         *stockPlay
}

func (r *Runner) newTrack() *track {
	return &track{queue: r.batch.NewQueue(), finite: map[string]bool{}}
}

// edition is a pipeline as one save of the config has it. It does not change.
type edition struct {
	*config.Pipeline
	listing *listing
	usage   map[string]*usage
}

// locate puts the place in the config in front of a stage's error.
func (e *edition) locate(err error) error {
	failure, is := errors.AsType[*gstx.Failure](err)
	if !is && !errors.Is(err, errTooSlow) && !errors.Is(err, errNoStart) && !errors.Is(err, errSourceEnded) {
		return err
	}
	place := e.Place
	for stage := range e.All() {
		if is && stage.Name == failure.Element {
			place = stage.Place
		}
	}
	return fmt.Errorf("%s: %w", place, err)
}

// closeMeters closes the edition's meters, except those that another, if not nil, has too.
func (e *edition) closeMeters(other *edition) {
	var kept []*usage
	if other != nil {
		kept = slices.Collect(maps.Values(other.usage))
	}
	for _, u := range e.usage {
		if u.meter != nil && !slices.Contains(kept, u) {
			u.meter.Close()
		}
	}
}
