package runner

import (
	"context"
	"errors"

	"github.com/framepipe/framepipe/internal/batch"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/records/store"
)

// Forecast is what a run would do with one pipeline.
type Forecast struct {
	*batch.Forecast
	Pipeline *config.Pipeline
	// Live are the inputs that would be tried as cameras. OwnSource is set if it would play a source that reads no inputs.
	Live      []*inputs.Input
	OwnSource bool
}

// Forecast is called in place of Run. It plans as that does, but takes no lock, reserves no name and starts nothing.
func (r *Runner) Forecast(ctx context.Context) (all []Forecast, folder *store.Forecast, err error) {
	r.batch = batch.New(ctx, r.options.Options, listener{r})
	defer func() { _ = r.batch.Close() }() // It has opened no records.
	plans := r.findInputs(ctx, r.config, nil)
	if err := planErrors(plans); err != nil {
		return nil, nil, err
	}
	r.nameFiles(r.config, plans)
	if err := errors.Join(planErrors(plans), checkPaths(plans, r.options)); err != nil {
		return nil, nil, err
	} else if folder, err = store.NewForecast(ctx, batch.Folder(r.config), r.batch.Task); err != nil {
		return nil, nil, err
	}
	for _, p := range plans {
		g, takes := p.next, r.batch.Task.Takes
		f := Forecast{Pipeline: g.Pipeline, Forecast: &batch.Forecast{}, OwnSource: !g.ListsInputs() && takes(g.Name)}
		work := batch.Work{Pipeline: g.Pipeline, Config: r.config, HasEmpty: g.listing.HasEmpty, RecordedAs: g.listing.recordedAs}
		for _, in := range g.listing.Inputs {
			if !g.isLive(in) {
				work.Files = append(work.Files, in)
			} else if takes(in.Name) {
				f.Live, work.Live = append(f.Live, in), append(work.Live, in.Name)
			}
		}
		if work.Files != nil {
			if f.Forecast, err = p.pipeline.queue.Forecast(ctx, work, folder); err != nil {
				return nil, nil, err
			}
		}
		all = append(all, f)
	}
	return all, folder, nil
}
