package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/framepipe/framepipe/elements"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/gstx"
	"github.com/framepipe/framepipe/internal/runner"
)

func runCommand() *cobra.Command {
	var flags configFlags
	var jobs int
	command := &cobra.Command{
		Use:     "run CONFIG [INPUT...]",
		Short:   "Run a config on its inputs, or on the files and folders named",
		Example: "  pipeline run configs/decode.yaml videos/ -o frames --set colorconv.short-side=256",
		RunE: func(command *cobra.Command, args []string) error {
			if command.Flags().Changed("jobs") && jobs < 1 {
				return errors.New("-j must be at least 1")
			}
			c, err := flags.load(command, args)
			if err != nil {
				return err
			}
			if err := c.CheckInputs(); err != nil {
				return err
			}
			return run(c, jobs)
		},
	}
	flags.addTo(command)
	command.Flags().IntVarP(&jobs, "jobs", "j", 0, "work on `N` inputs at once (default: to suit the cores and the GPU)")
	return command
}

func run(c *config.Config, jobs int) error {
	ctx := untilSignal()
	gstx.Init()
	if err := elements.Register(nil); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return statusFailed
	}
	summary := runner.Run(ctx, c, runner.Options{Jobs: jobs, Log: os.Stderr, ShowProgress: term.IsTerminal(int(os.Stderr.Fd()))})
	fmt.Fprint(os.Stderr, summary)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if summary.Failed() {
		return statusFailed
	}
	return nil
}

// stopDeadline is how long pipelines get to stop after a signal.
const stopDeadline = 3 * time.Second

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
