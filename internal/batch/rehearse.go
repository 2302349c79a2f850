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

// Rehearse plays the first frames of a file, and writes nothing. It has a worker of its
// own, so that it neither waits for the batch nor harms it. A stage's error is a
// *pipeline.Failure. A crash is blamed on the file, and is not an error.
func (b *Batch) Rehearse(ctx context.Context, p *config.Pipeline, in *inputs.Input) error {
	p, err := Resolve(p, in)
	if err != nil {
		return err
	}
	job := newJob(p, in, 1)
	job.Rehearsal = true
	pool := &worker.Pool{Launch: b.Launch}
	defer pool.Close()
	outcome, err := pool.Do(ctx, rehearsal{job})
	if err != nil || outcome.Error == "" || outcome.Crashed {
		return err
	}
	return &pipeline.Failure{Element: outcome.Culprit, Text: outcome.Error}
}

type rehearsal struct{ job *worker.Job }

func (r rehearsal) Prepare(bool) (*worker.Job, error)    { return r.job, nil }
func (rehearsal) Discard() error                         { return nil }
func (rehearsal) Claim(string, output.Use) (bool, error) { return false, nil }
func (rehearsal) Progressed(worker.Progress)             {}
func (rehearsal) Stdout() io.Writer                      { return nil }
