package live

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/gst/element"
	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/play"
	"github.com/framepipe/framepipe/internal/report"
)

// stockDryRun is how long the dry run of a StockRun plays.
const stockDryRun = 500 * time.Millisecond

// StockRun is one run of a stock source that is not live. No file identifies such a source, and
// it may never end, so it plays in this process and gets no record. It is safe for concurrent use.
type StockRun struct {
	// Stop interrupts the run.
	Stop context.CancelFunc
	// final is set before over is closed.
	final report.State
	over  chan struct{}
}

// PlayStock starts a pipeline's stock source. A repeat may write over the files of the runs before it.
func (h *Host) PlayStock(ctx context.Context, g Generation, repeat bool) *StockRun {
	job, id := h.Job, frame.Input{Name: g.Name}
	if repeat {
		own := &output.Run{}
		job.Claim, job.JoinStream = own.Claim, own.JoinStream
	}
	ctx, stop := context.WithCancel(ctx)
	s := &StockRun{Stop: stop, over: make(chan struct{})}
	h.stock.Go(func() {
		defer h.Wake()
		defer close(s.over)
		defer stop()
		switch err := playWhole(ctx, g, id, job); {
		case err == nil:
			s.final = report.Ended
		case ctx.Err() == nil:
			s.final = report.Failed
			h.Failed(g.Name, id, err.Error())
		}
	})
	return s
}

func playWhole(ctx context.Context, g Generation, id frame.Input, job output.Job) error {
	b, err := play.BuildAll(g.Pipeline, false)
	if err != nil {
		return err
	}
	defer b.Close()
	b.Give(element.Host{Job: job})
	b.CountStockSinks(g.Pipeline, job.Passed)
	return b.Play(ctx, g.Stats.Attach(b, id))
}

// Playing reports whether the run is still going on.
func (s *StockRun) Playing() bool { return !isClosed(s.over) }

// State is Running for a run that has not finished, even if it was interrupted.
func (s *StockRun) State() report.State {
	if s.Playing() || s.final == "" {
		return report.Running
	}
	return s.final
}

// DryRunStock plays the start of a stock source that is not live, and writes nothing.
func DryRunStock(ctx context.Context, p *config.Pipeline) error {
	if slices.ContainsFunc(config.Sources(p.Stages), func(s config.Stage) bool { return s.Element.Factory == "fdsrc" }) { // it gives its frames only once
		return nil
	}
	b, err := play.BuildAll(p, true)
	if err == nil {
		err = dryRun(ctx, b, stockDryRun)
	}
	if errors.Is(err, errTooSlow) {
		return nil
	}
	return err
}
