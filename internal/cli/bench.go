package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/framepipe/framepipe/internal/bench"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/runner"
)

type benchFlags struct {
	runFlags
	duration, scratch string
	asJSON            bool
}

func benchCommand() *cobra.Command {
	var flags benchFlags
	command := &cobra.Command{
		Use:   "bench CONFIG [INPUT...]",
		Short: "Measure a config: frames per second, each stage's share, and the bottleneck",
		Long: "Run a config as 'run' would, and show its frames per second, each stage's share of the CPU time, and the bottleneck.\n\n" +
			"All output goes to a scratch folder, which is removed afterwards. The config's own output and records are not touched.",
		Example: "  pipeline bench configs/decode.yaml videos/ --set colorconv.short-side=256\n" +
			"  pipeline bench configs/camera.yaml rtsp://camera.local/stream --duration 1m --json",
		RunE: func(command *cobra.Command, args []string) error {
			c, err := flags.load(command, args)
			if err != nil {
				return err
			}
			return flags.measure(c)
		},
	}
	flags.addTo(command)
	flags.addJobFlags(command)
	command.Flags().Lookup("output").Usage = "the `DIR` that 'run' would write under; it is only left out of the search for inputs"
	command.Flags().StringVar(&flags.duration, "duration", "10s", "stop after this `TIME`, if the inputs last so long; 0 is no limit")
	command.Flags().StringVar(&flags.scratch, "scratch", os.TempDir(), "make the scratch folder in `DIR`, to measure that disk")
	command.Flags().BoolVar(&flags.asJSON, "json", false, "print the report as a line of JSON")
	completeWords(command, "duration", nil)
	completeFlag(command, "scratch", cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs))
	return command
}

func (f *benchFlags) measure(c *config.Config) error {
	duration, err := output.ParseAge(f.duration)
	if err != nil {
		return fmt.Errorf("--duration: %w", err)
	}
	// Neither a closed pipe nor a second signal may end the process before the scratch folder is gone.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx := untilOneOf(func(exitStatus, <-chan os.Signal) {}, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	go limitHeapGrowth(runnerHeadroom)
	report, err := bench.Run(ctx, c, bench.Options{
		Options: runner.Options{Options: f.Options, Log: os.Stderr}, Duration: duration, Scratch: f.scratch, Check: checkForRun,
	})
	if report == nil {
		return err
	}
	for _, problem := range []error{err, f.print(report)} {
		if problem != nil {
			fmt.Fprintln(os.Stderr, "error:", problem)
			err = statusFailed
		}
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	} else if report.Failed() {
		return statusFailed
	}
	return err
}

func (f *benchFlags) print(report *bench.Report) (err error) {
	if report.Written == 0 {
		fmt.Fprintln(os.Stderr, "error:", report.WhyEmpty())
	}
	if f.asJSON {
		err = json.NewEncoder(os.Stdout).Encode(report)
	} else if report.Written > 0 {
		_, err = fmt.Print(report)
	}
	return err
}
