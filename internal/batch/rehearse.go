package batch

import (
	"context"
	"io"

	"github.com/framepipe/framepipe/internal/batch/worker"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/gstx"
	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/property"
)

// Rehearse plays the first frames of a file, and writes nothing. It has a worker of its
// own, so that it neither waits for the batch nor harms it. A stage's error is a
// *gstx.Failure. A crash is the file's fault, and no error.
func (b *Batch) Rehearse(ctx context.Context, p *config.Pipeline, in *inputs.Input) error {
	p, err := Resolve(p, in)
	if err != nil {
		return err
	}
	// The second frame shows whether each gets a path of its own.
	job := newJob(p, append(SourceValues(in, 1), property.Value{Name: "num-buffers", Text: "2"}))
	job.Rehearsal = true
	pool := &worker.Pool{Launch: b.Launch}
	defer pool.Close()
	ending, err := pool.Do(ctx, rehearsal{job})
	if err != nil || ending.Error == "" || ending.Lost {
		return err
	}
	return &gstx.Failure{Element: ending.Culprit, Text: ending.Error}
}

type rehearsal struct{ job *worker.Job }

func (r rehearsal) Prepare(bool) (*worker.Job, error)    { return r.job, nil }
func (rehearsal) Discard() error                         { return nil }
func (rehearsal) Claim(string, output.Use) (bool, error) { return false, nil }
func (rehearsal) Progressed(worker.Progress)             {}
func (rehearsal) Stdout() io.Writer                      { return nil }
