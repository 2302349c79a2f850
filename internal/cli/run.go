package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/framepipe/framepipe/elements"
	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/gstx"
	"github.com/framepipe/framepipe/internal/runner"
)

// configFlags are the flags that change a config.
type configFlags struct {
	config.Overrides
	output string
}

func (f *configFlags) addTo(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVarP(&f.output, "output", "o", "", "write under `DIR`, the config's ${output}")
	flags.StringArrayVar(&f.Sets, "set", nil, "set a property, as `STAGE.PROPERTY=VALUE`")
	flags.StringArrayVar(&f.Vars, "var", nil, "set a variable, as `NAME=VALUE`")
	flags.StringVar(&f.Backend, "backend", "", "run every stage on this `BACKEND`: "+strings.Join(backend.Names, ", "))
}

func (f *configFlags) load(command *cobra.Command, args []string) (*config.Config, error) {
	if len(args) == 0 {
		return nil, fmt.Errorf("name a config, as in '%s configs/decode.yaml'", command.CommandPath())
	}
	if _, err := parseBackend(f.Backend); err != nil && command.Flags().Changed("backend") {
		return nil, err
	}
	if command.Flags().Changed("output") {
		f.Vars = append(f.Vars, config.OutputVariable+"="+f.output)
	}
	f.Inputs = args[1:]
	return config.Load(args[0], elements.Catalog(), f.Overrides)
}

func parseBackend(name string) (backend.Choice, error) {
	i := slices.Index(backend.Names, strings.ToLower(name))
	if i < 0 {
		return 0, fmt.Errorf("--backend must be one of %s, not %q", strings.Join(backend.Names, ", "), name)
	}
	return backend.Choice(i), nil
}

func validateCommand() *cobra.Command {
	var flags configFlags
	command := &cobra.Command{
		Use: "validate CONFIG", Short: "Check a config without running it", Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			_, err := flags.load(command, args)
			if err == nil {
				fmt.Println(args[0], "is valid")
			}
			return err
		},
	}
	flags.addTo(command)
	return command
}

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
