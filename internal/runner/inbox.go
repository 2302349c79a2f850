package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/framepipe/framepipe/internal/batch"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/output"
)

// CheckForInbox finds the mistakes in a config that an Inbox is to run. The elements must be registered.
func CheckForInbox(c *config.Config) error {
	return errors.Join(Check(c), c.CheckInputs(), refuseAppsinks(c))
}

// refuseAppsinks keeps a run from waiting forever on a sink that the caller cannot reach.
func refuseAppsinks(c *config.Config) error {
	for i := range c.Pipelines {
		for stage := range c.Pipelines[i].All() {
			if stage.Element.Factory == "appsink" {
				return fmt.Errorf(`%s: nothing would read this appsink; to receive its frames, write framesink: {location: "-"}`, stage.Place)
			}
		}
	}
	return nil
}

// Inbox passes a run's frames, and whatever else is posted, from any goroutine to one reader, in the order in which they came.
type Inbox[T any] struct {
	// keep makes a message of a frame whose data it only borrows.
	keep   func(output.Delivery) T
	posted chan struct{}

	mu     sync.Mutex
	queued []posting[T]
}

type posting[T any] struct {
	message T
	taken   chan struct{}
}

// NewInbox returns an inbox for one run. Keep must copy the frame's data, and is called on any goroutine.
func NewInbox[T any](keep func(output.Delivery) T) *Inbox[T] {
	return &Inbox[T]{keep: keep, posted: make(chan struct{}, 1)}
}

// Post never blocks. The channel is closed when the reader gets the message.
func (b *Inbox[T]) Post(message T) (taken <-chan struct{}) {
	p := posting[T]{message, make(chan struct{})}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.queued = append(b.queued, p)
	select {
	case b.posted <- struct{}{}:
	default:
	}
	return p.taken
}

func (b *Inbox[T]) takeAll() (all []posting[T]) {
	b.mu.Lock()
	defer b.mu.Unlock()
	all, b.queued = b.queued, nil
	return all
}

// Run runs a config, and calls read on this goroutine until that returns false. Each sink waits until its frame is taken.
// The run is over when it returns, even if read panics. The error is why the run could not go on, or ctx.Err().
func (b *Inbox[T]) Run(ctx context.Context, c *config.Config, options Options, read func(T) bool) error {
	running, stop := context.WithCancel(ctx)
	options.Receiver = func(d output.Delivery) error {
		if running.Err() == nil {
			select {
			case <-b.Post(b.keep(d)):
			case <-running.Done():
			}
		}
		return nil // A frame that comes while the run stops is dropped, so that the other sinks can finish.
	}
	over := make(chan struct{})
	var ending error
	go func() {
		defer close(over)
		ending = runToEnd(running, c, options)
	}()
	defer func() {
		stop()
		<-over
	}()

	for ended := false; !ended; {
		select {
		case <-b.posted:
		case <-over:
			ended = true
		}
		for _, p := range b.takeAll() {
			close(p.taken)
			if ctx.Err() != nil {
				return ctx.Err()
			} else if !read(p.message) {
				return nil
			}
		}
	}
	return cmp.Or(ctx.Err(), ending)
}

func runToEnd(ctx context.Context, c *config.Config, options Options) error {
	if !batch.WritesInFolder(c) {
		// A run that only receives must neither lock the folder nor replace what earlier runs wrote there.
		options.UsualOutput, c.Output = c.Output, ""
	}
	summary, err := New(c, options).Run(ctx)
	if err != nil {
		return err
	}
	_, _ = io.WriteString(options.Log, summary.String())
	return summary.Halted
}
