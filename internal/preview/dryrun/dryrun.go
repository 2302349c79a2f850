// Package dryrun tells what a run would do, and writes nothing. The runner's own planning decides which inputs are due and what
// they replace. The frames are counted from the files' indices, and a few are played to measure their bytes.
package dryrun

import (
	"context"
	"math"

	"github.com/framepipe/framepipe/internal/batch"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/records/plan"
	"github.com/framepipe/framepipe/internal/records/store"
	"github.com/framepipe/framepipe/internal/runner"
	"github.com/framepipe/framepipe/internal/source/index"
	"github.com/framepipe/framepipe/internal/storage"
)

// Report is what a run would do.
type Report struct {
	// output is empty if no frame would go under the output folder. unwritable is why none could.
	output     string
	unwritable error
	prune      bool
	unfinished store.Files
	pipelines  []*pipelineReport
}

type pipelineReport struct {
	runner.Forecast
	estimate
	// replaced and pruned are the recorded files that would go, and rewritten the shards that would lose an input.
	replaced, pruned, rewritten store.Files
}

// Run makes the report for a config that has passed runner.Check.
func Run(ctx context.Context, c *config.Config, options runner.Options) (*Report, error) {
	// No file's index may be written to the cache.
	index.Budget.CachedBytes, index.Budget.CachedPackets = math.MaxInt64, math.MaxInt
	forecasts, folder, err := runner.New(c, options).Forecast(ctx)
	if err != nil {
		return nil, err
	}
	r := &Report{prune: options.Prune, unfinished: folder.Unfinished}
	if batch.WritesInFolder(c) {
		r.output = c.Output
		if !storage.IsRemote(c.Output) {
			r.unwritable = storage.CannotWrite(c.Output, storage.CheckFolder(c.Output))
		}
	}
	for _, f := range forecasts {
		p := &pipelineReport{Forecast: f, estimate: estimateOf(ctx, f.Due)}
		if err := p.addCosts(ctx, folder, options.Prune); err != nil {
			return nil, err
		}
		r.pipelines = append(r.pipelines, p)
	}
	return r, ctx.Err()
}

func (p *pipelineReport) addCosts(ctx context.Context, folder *store.Forecast, prune bool) (err error) {
	losses := p.Losses()
	p.replaced, p.rewritten, err = folder.Cost(ctx, losses)
	if err != nil || !prune || !p.prunes() {
		return err
	}
	// A shard may go only with its redone and its pruned inputs together.
	for _, key := range p.Unlisted {
		losses[key] = plan.Loss{All: true}
	}
	p.pruned, p.rewritten, err = folder.Cost(ctx, losses)
	p.pruned.Count -= p.replaced.Count
	return err
}

// prunes reports whether --prune would take effect.
func (p *pipelineReport) prunes() bool { return p.MayPrune && p.failures() == nil }

func (p *pipelineReport) failures() (failing []*batch.Due) {
	for _, d := range p.Due {
		if d.Failure != nil {
			failing = append(failing, d)
		}
	}
	return failing
}

// Failed reports whether the run would surely end with a failure.
func (r *Report) Failed() bool {
	for _, p := range r.pipelines {
		if p.failures() != nil {
			return true
		}
	}
	return r.unwritable != nil
}
