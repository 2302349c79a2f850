package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/runner"
	"github.com/framepipe/framepipe/internal/watch"
	"github.com/framepipe/framepipe/internal/web"
)

type runFlags struct {
	configFlags
	jobs   int
	listen string
}

func runCommand() *cobra.Command {
	var flags runFlags
	command := &cobra.Command{
		Use:   "run CONFIG [INPUT...]",
		Short: "Run a config on its inputs, or on the files, folders and URLs named",
		Long: "Run a config on its inputs, or on the files, folders and URLs named.\n\n" +
			"Saving the config, or SIGHUP, changes the run. An edit with a mistake in it changes nothing.",
		Example: "  pipeline run configs/decode.yaml videos/ -o frames --set colorconv.short-side=256\n" +
			"  pipeline run configs/camera.yaml rtsp://camera.local/stream --listen 9090",
		RunE: func(command *cobra.Command, args []string) error {
			if command.Flags().Changed("jobs") && flags.jobs < 1 {
				return errors.New("-j must be at least 1")
			}
			// Without a handler, a SIGHUP that came early would end the process.
			hangUps := make(chan os.Signal, 1)
			signal.Notify(hangUps, syscall.SIGHUP)
			c, err := flags.load(command, args)
			if err == nil {
				err = checkForRun(c)
			}
			if err != nil {
				return err
			}
			return flags.run(c, hangUps)
		},
	}
	flags.addTo(command)
	command.Flags().IntVarP(&flags.jobs, "jobs", "j", 0, "work on `N` files at once (default: to suit the cores and the GPU)")
	command.Flags().StringVar(&flags.listen, "listen", "", "serve a live view, metrics and health on `[HOST:]PORT`; without a host, on loopback")
	return command
}

func checkForRun(c *config.Config) error { return errors.Join(checkElements(c), c.CheckInputs()) }

func (f *runFlags) run(c *config.Config, hangUps <-chan os.Signal) error {
	ctx, stop := context.WithCancel(untilSignal())
	defer stop()
	run := runner.New(c, runner.Options{
		Jobs: f.jobs, Log: os.Stderr, ShowProgress: term.IsTerminal(int(os.Stderr.Fd())),
		Edits: f.edits(ctx, hangUps), ConfigPath: f.path, Measure: f.listen != "",
	})
	if f.listen != "" {
		listener, err := web.Listen(f.listen)
		if err != nil {
			return err
		}
		fmt.Fprintf(os.Stderr, "live view on http://%s/\n", listener.Addr())
		go func() {
			if err := web.Serve(ctx, listener, run); err != nil && ctx.Err() == nil {
				fmt.Fprintln(os.Stderr, "warning: the live view has stopped:", err)
			}
		}()
	}
	summary := run.Run(ctx)
	fmt.Fprint(os.Stderr, summary)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if summary.Failed() {
		return statusFailed
	}
	return nil
}

// edits reads each save of the config as the first was read, with the same flags.
func (f *runFlags) edits(ctx context.Context, hangUps <-chan os.Signal) <-chan runner.Edit {
	edits := make(chan runner.Edit)
	go func() {
		for save := range watch.File(ctx, f.path, f.text, config.MaxFileSize, hangUps) {
			edit := runner.Edit{Err: save.Err}
			if edit.Err == nil {
				edit.Config, edit.Err = f.parse(save.Text)
			}
			if edit.Err == nil {
				edit.Err = checkForRun(edit.Config)
			}
			select {
			case edits <- edit:
			case <-ctx.Done():
			}
		}
	}()
	return edits
}
