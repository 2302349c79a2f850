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
	"github.com/framepipe/framepipe/internal/runner"
)

// run yields on the caller's goroutine. It stops the runner before it returns, even if yield panics.
func run(ctx context.Context, c *config.Config, options Options, yield func(Frame, error) bool) {
	running, stop := context.WithCancel(ctx)
	box := &mailbox{frames: make(chan Frame), failed: make(chan struct{}, 1), closed: running.Done(), log: cmp.Or(options.Log, io.Discard)}
	over := make(chan struct{})
	var ending error
	go func() {
		defer close(over)
		ending = runInto(running, c, max(options.Jobs, 1), box)
	}()
	defer func() {
		stop()
		<-over
		box.closeLog()
	}()

	for ended := false; !ended && ctx.Err() == nil; {
		select {
		case f := <-box.frames:
			if !yield(f, nil) {
				return
			}
		case <-box.failed:
		case <-over:
			ended = true
		}
		for _, failure := range box.takeFailures() {
			if !yield(Frame{}, failure) {
				return
			}
		}
	}
	<-over
	if err := cmp.Or(ctx.Err(), ending); err != nil {
		yield(Frame{}, err)
	}
}

func runInto(ctx context.Context, c *config.Config, jobs int, box *mailbox) error {
	options := runner.Options{Options: batch.Options{Jobs: jobs, Receiver: box.receive}, Log: box, Failed: box.fail}
	if !batch.WritesInFolder(c) {
		// A run that only receives must neither lock the folder nor replace what earlier runs wrote there.
		options.UsualOutput, c.Output = c.Output, ""
	}
	summary, err := runner.New(c, options).Run(ctx)
	if err != nil {
		return err
	}
	_, _ = io.WriteString(box, summary.String())
	return summary.Halted
}

// mailbox passes a runner's frames, failures and log from any goroutine to the caller.
type mailbox struct {
	// frames is unbuffered, so that a sink waits for the caller until the run is stopped.
	frames chan Frame
	closed <-chan struct{}
	// failed signals new failures. They are queued, because the runner must not block on them.
	failed   chan struct{}
	mu       sync.Mutex
	failures []*InputError

	logging sync.Mutex
	log     io.Writer
}

func (m *mailbox) receive(d output.Delivery) {
	f := Frame{
		Identity: publicIdentity(d.Identity), Pipeline: d.Pipeline, Sink: d.Sink,
		Width: d.Width, Height: d.Height, Format: d.Format, Data: bytes.Clone(d.Data),
	}
	if d.Array.Format != nil {
		f.DType = d.Array.DType.String()
	}
	select {
	case m.frames <- f:
	case <-m.closed:
	}
}

func (m *mailbox) fail(pipeline string, in frame.Input, cause string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.failures = append(m.failures, &InputError{Pipeline: pipeline, Source: in.Source, Name: in.Name, Err: errors.New(cause)})
	select {
	case m.failed <- struct{}{}:
	default:
	}
}

func (m *mailbox) takeFailures() (taken []*InputError) {
	m.mu.Lock()
	defer m.mu.Unlock()
	taken, m.failures = m.failures, nil
	return taken
}

func (m *mailbox) Write(line []byte) (int, error) {
	m.logging.Lock()
	defer m.logging.Unlock()
	return m.log.Write(line)
}

// closeLog keeps an abandoned live stage from writing to the caller's log after the run.
func (m *mailbox) closeLog() {
	m.logging.Lock()
	defer m.logging.Unlock()
	m.log = io.Discard
}
