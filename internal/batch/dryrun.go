package batch

import (
	"context"
	"io"

	"github.com/framepipe/framepipe/internal/batch/worker"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/gst/pipeline"
	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/output"
)

// DryRun plays the first frames of a file, and writes nothing. It has a worker of its
// own, so that it neither waits for the batch nor harms it. A stage's error is a
// *pipeline.Failure. A crash is blamed on the file, and is not an error.
func (b *Batch) DryRun(ctx context.Context, p *config.Pipeline, in *inputs.Input) error {
	p, err := Resolve(p, in)
	if err != nil {
		return err
	}
	job := newJob(p, in, 1)
	job.DryRun = true
	pool := &worker.Pool{Launch: b.Launch}
	defer pool.Close()
	outcome, err := pool.Do(ctx, dryRun{job})
	if err != nil || outcome.Error == "" || outcome.Crashed {
		return err
	}
	return &pipeline.Failure{Element: outcome.Culprit, Text: outcome.Error}
}

type dryRun struct{ job *worker.Job }

func (r dryRun) Prepare(bool) (*worker.Job, error)    { return r.job, nil }
func (dryRun) Discard() error                         { return nil }
func (dryRun) Claim(string, output.Use) (bool, error) { return false, nil }
func (dryRun) Progressed(worker.Progress)             {}
func (dryRun) Stdout() io.Writer                      { return nil }
