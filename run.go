package framepipe

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"sync"

	"github.com/framepipe/framepipe/internal/batch"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/report"
	"github.com/framepipe/framepipe/internal/runner"
)

// result is a frame, or the failure of an input.
type result struct {
	frame Frame
	err   error
}

// run yields on the caller's goroutine. It stops the runner before it returns, even if yield panics.
func run(ctx context.Context, c *config.Config, options Options, yield func(Frame, error) bool) {
	log := &callersLog{to: cmp.Or(options.Log, io.Discard)}
	defer log.close()
	inbox := runner.NewInbox(keep)
	failed := func(pipeline string, in frame.Input, cause string) {
		report.NewLog(log).About(in, "error", cause)
		inbox.Post(result{err: &InputError{Pipeline: pipeline, Source: in.Source, Name: in.Name, Err: errors.New(cause)}})
	}
	settings := runner.Options{Options: batch.Options{Jobs: max(options.Jobs, 1)}, Log: log, Failed: failed}
	if err := inbox.Run(ctx, c, settings, func(r result) bool { return yield(r.frame, r.err) }); err != nil {
		yield(Frame{}, err)
	}
}

func keep(d output.Delivery) result {
	return result{frame: Frame{
		Identity: publicIdentity(d.Identity), Pipeline: d.Pipeline, Sink: d.Entry.Sink,
		Width: d.Entry.Width, Height: d.Entry.Height, Format: d.Format, DType: d.DType, Data: bytes.Clone(d.Data),
	}}
}

// callersLog can be closed, so that an abandoned live stage does not write to it after the run.
type callersLog struct {
	mu sync.Mutex
	to io.Writer
}

func (l *callersLog) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.to.Write(line)
}

func (l *callersLog) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.to = io.Discard
}
