package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/framepipe/framepipe/internal/runner"
)

// stopDeadline is how long pipelines get to stop after a signal.
const stopDeadline = runner.StopDeadline + time.Second

// repeatWindow is how long a repeat counts as the same signal. timeout(1) signals its
// child, and then the process group that the child is in.
const repeatWindow = time.Second

// untilSignal returns a context that SIGINT or SIGTERM ends, with the exit status
// as its cause. A later signal, or a pipeline that will not stop, ends the process.
func untilSignal() context.Context {
	return untilOneOf(func(status exitStatus, later <-chan os.Signal) {
		first, deadline := time.Now(), time.After(stopDeadline)
		for time.Since(first) < repeatWindow {
			select {
			case <-later:
			case <-deadline:
			}
		}
		os.Exit(int(status))
	}, syscall.SIGINT, syscall.SIGTERM)
}

// untilOneOf returns a context that ends at the first of some signals, after which it calls then.
func untilOneOf(then func(status exitStatus, later <-chan os.Signal), kinds ...os.Signal) context.Context {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, kinds...)
	ctx, cancel := context.WithCancelCause(context.Background())
	go func() {
		status := exitStatus(128 + int((<-signals).(syscall.Signal)))
		cancel(status)
		then(status, signals)
	}()
	return ctx
}
