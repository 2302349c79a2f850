package runner

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/gstx"
)

// track is one of the config's pipelines, through all of its edits.
type track struct {
	*edition
	// earlier are the versions to go back through if an edit fails, from the last that was proven.
	earlier []config.Pipeline
	// displaced are the live pipelines that the edit which added it took away.
	displaced []config.Pipeline
	// begun holds the keys of the files that have been taken, and finite those of the
	// URLs that turned out to be files.
	begun, finite map[string]bool
	waiting       []input
	waitingSize   int64
	lanes         []*lane

	active, done, failed int
	// versions are the different stages that files were begun under.
	versions [][]config.Stage
}

func newTrack() *track { return &track{begun: map[string]bool{}, finite: map[string]bool{}} }

// edition is a pipeline as one save of the config has it. It does not change.
type edition struct {
	*config.Pipeline
	inputs []input
	// ignored are the files that scans passed over for their extension.
	ignored []string
	// names has the name of each input's key, and of the files begun under earlier editions.
	names   map[string]string
	records map[string]*record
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

// closeRecords closes the edition's records, except those that another, if not nil, has too.
func (e *edition) closeRecords(other *edition) {
	var kept []*record
	if other != nil {
		kept = slices.Collect(maps.Values(other.records))
	}
	for _, record := range e.records {
		if record.meter != nil && !slices.Contains(kept, record) {
			record.meter.Close()
		}
	}
}
