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

// untilSignal returns a context that SIGINT or SIGTERM ends, with the exit status
// as its cause. A second signal, or a pipeline that will not stop, ends the process.
func untilSignal() context.Context {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	ctx, cancel := context.WithCancelCause(context.Background())
	go func() {
		status := 128 + int((<-signals).(syscall.Signal))
		cancel(exitStatus(status))
		select {
		case <-signals:
		case <-time.After(stopDeadline):
		}
		os.Exit(status)
	}()
	return ctx
}
