package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/framepipe/framepipe/internal/batch"
	"github.com/framepipe/framepipe/internal/batch/worker"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/config/document"
	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/preview/sheet"
	"github.com/framepipe/framepipe/internal/report"
	"github.com/framepipe/framepipe/internal/report/web"
	"github.com/framepipe/framepipe/internal/runner"
	"github.com/framepipe/framepipe/internal/watch"
)

type runFlags struct {
	configFlags
	batch.Options
	listen, events, shard, stall, timeout, sheet string
	dryRun                                       bool
	// log is standard error, with the time on each line where that is wanted.
	log io.Writer
}

// addJobFlags adds the flags that run, bench and probe share.
func (f *runFlags) addJobFlags(command *cobra.Command) {
	command.Flags().IntVarP(&f.Jobs, "jobs", "j", 0, "work on `N` files at once (default: to suit the cores and the GPU)")
	command.Flags().StringVar(&f.stall, "stall-timeout", "60s", "fail a file that makes no progress for this `TIME`; 0 is no limit")
	command.Flags().StringVar(&f.timeout, "timeout", "0", "fail a file that takes longer than this `TIME`, such as 90s or 2h; 0 is no limit")
}

func (f *runFlags) parseJobFlags(command *cobra.Command) (err error) {
	if command.Flags().Changed("jobs") && f.Jobs < 1 {
		return errors.New("-j must be at least 1")
	}
	if f.Stall, err = output.ParseAge(f.stall); err != nil {
		return fmt.Errorf("--stall-timeout: %w", err)
	}
	if f.Timeout, err = output.ParseAge(f.timeout); err != nil {
		return fmt.Errorf("--timeout: %w", err)
	}
	return nil
}

// parseOptions fills in the batch.Options that no flag sets directly.
func (f *runFlags) parseOptions(command *cobra.Command) (err error) {
	if err := f.parseJobFlags(command); err != nil {
		return err
	} else if command.Flags().Changed("sheet") && (f.dryRun || f.sheet == "") {
		return errors.New("--sheet needs a file to write, and cannot go with --dry-run")
	}
	f.Launch, f.Stdout = worker.Process(), output.PipeWriter(os.Stdout)
	if command.Flags().Changed("shard") {
		f.Task, err = parseShard(f.shard)
	}
	return err
}

func (f *runFlags) load(command *cobra.Command, args []string) (*config.Config, error) {
	if err := f.parseOptions(command); err != nil {
		return nil, err
	}
	return f.configFlags.load(command, args)
}

func (f *runFlags) setSeed(text string) error {
	seed, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return errors.New("the seed is a whole number from 0, as in --shuffle 1")
	}
	f.Shuffle = &seed
	return nil
}

func runCommand() *cobra.Command {
	var flags runFlags
	command := &cobra.Command{
		Use:   "run CONFIG [INPUT...]",
		Short: "Run a config on its inputs, or on the files, folders and URLs named",
		Long: "Run a config on its inputs, or on the files, folders, globs, URLs, @lists and @tables named.\n\n" +
			"Inputs that an earlier run has completed in the output folder are skipped.\n" +
			"Saving the config, or SIGHUP, changes the run. An edit with a mistake in it changes nothing.",
		Example: "  pipeline run configs/decode.yaml videos/ -o frames --set colorconv.short-side=256\n" +
			"  pipeline run configs/camera.yaml rtsp://camera.local/stream --listen 9090",
		RunE: func(command *cobra.Command, args []string) error {
			// Without a handler, a SIGHUP that came early would end the process.
			hangUps := make(chan os.Signal, 1)
			signal.Notify(hangUps, syscall.SIGHUP)
			c, err := flags.load(command, args)
			if err != nil {
				return err
			}
			return flags.carryOut(c, hangUps)
		},
	}
	flags.addTo(command)
	flags.addRunFlags(command)
	return command
}

// addRunFlags adds the flags that run and frames share.
func (f *runFlags) addRunFlags(command *cobra.Command) {
	command.Flags().BoolVar(&f.dryRun, "dry-run", false, "tell what would be done, skipped, replaced and removed, and write nothing")
	command.Flags().StringVar(&f.sheet, "sheet", "", fmt.Sprintf("write only a contact sheet, a .jpg or .png `FILE` with up to %d of the frames", sheet.MostFrames))
	completeFlag(command, "sheet", cobra.FixedCompletions([]string{"jpg", "png"}, cobra.ShellCompDirectiveFilterFileExt))
	f.addJobFlags(command)
	command.Flags().BoolVar(&f.Force, "force", false, "redo the inputs that are complete, and replace files that are in the way")
	command.Flags().BoolVar(&f.Prune, "prune", false, "remove the output of recorded inputs that are no longer listed")
	command.Flags().BoolVar(&f.Watch, "watch", false, "stay up, and run again on every edit and for every new file")
	command.Flags().Func("shuffle", "do the files in a random order that the number `SEED` fixes, so that shards mix the classes", f.setSeed)
	command.Flags().StringVar(&f.shard, "shard", "", "do part `I/N` of the inputs, from 0; auto asks Slurm or Kubernetes")
	command.Flags().StringVar(&f.listen, "listen", "", "serve a live view, metrics and health on `[HOST:]PORT`; without a host, on loopback")
	command.Flags().StringVar(&f.events, "events", "", "append a JSON line to `FILE` for each frame, input, outage and reload; - is standard output")
}

// carryOut runs a config, or shows what that would do. Without hangUps the config has no file, and so takes no edits.
func (f *runFlags) carryOut(c *config.Config, hangUps <-chan os.Signal) error {
	// With a handler, writing to a closed pipe returns an error instead of ending the process.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	switch {
	case f.dryRun:
		return f.printDryRun(c)
	case f.sheet != "":
		return f.writeSheet(c)
	}
	return f.run(c, hangUps)
}

func checkForRun(c *config.Config) error { return errors.Join(checkElements(c), c.CheckInputs()) }

func (f *runFlags) check(c *config.Config) error {
	return errors.Join(checkForRun(c), checkEvents(f.events, c))
}

func (f *runFlags) run(c *config.Config, hangUps <-chan os.Signal) (err error) {
	f.log = report.WithTimes(os.Stderr)
	options := runner.Options{
		Options: f.Options, Log: f.log, ShowProgress: term.IsTerminal(int(os.Stderr.Fd())), Measure: f.listen != "",
	}
	if err := options.Prepare(c, f.check); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(untilSignal())
	defer stop()
	go limitHeapGrowth(runnerHeadroom)
	go trimArenas()
	options.Edits = make(chan runner.Edit)
	if hangUps != nil {
		options.Edits, options.ConfigPath = f.edits(ctx, hangUps), f.path
	}
	if options.Events, err = f.openEvents(); err != nil {
		return err
	}
	run := runner.New(c, options)
	if f.listen != "" {
		listener, err := web.Listen(f.listen)
		if err != nil {
			return err
		}
		_, _ = fmt.Fprintf(f.log, "live view on http://%s/\n", listener.Addr())
		// The view outlasts a signal, so that its readers hear of the files that are then finished.
		serving, stopServing := context.WithCancel(context.Background())
		defer stopServing()
		go func() {
			if err := web.Serve(serving, listener, run, options.Events); err != nil {
				_, _ = fmt.Fprintln(f.log, "warning:", err)
			}
		}()
	}
	summary, err := run.Run(ctx)
	options.Events.Close()
	if err == nil {
		_, _ = fmt.Fprint(f.log, summary)
		if summary.AllSkipped {
			_, _ = fmt.Fprintln(f.log, "To do them again, add --force")
		}
		if state := run.Snapshot(); hangUps == nil && state.Output != "" && state.Totals.Frames+int64(state.Totals.Skipped) > 0 {
			_, _ = fmt.Fprintln(f.log, "The frames are in", report.Printable(strings.TrimSuffix(state.Output, "/")+"/"))
		}
	}
	return outcome(ctx, summary, err)
}

// outcome returns the error that decides a run's exit status. A signal counts before anything else.
func outcome(ctx context.Context, summary *report.Summary, refusal error) error {
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case refusal != nil:
		return refusal
	case summary.Failed():
		return statusFailed
	default:
		return nil
	}
}

// edits parses and checks each save of the config, with the same flags as the first time.
func (f *runFlags) edits(ctx context.Context, hangUps <-chan os.Signal) <-chan runner.Edit {
	edits := make(chan runner.Edit)
	go func() {
		for save := range watch.File(ctx, f.path, f.text, document.MaxFileSize, hangUps) {
			// The tasks of a job see a save at different times, and some may have ended.
			if f.Task.Count > 1 && !save.Forced {
				_, _ = fmt.Fprintln(f.log, "note: the config has changed; a task of a split job takes an edit only on SIGHUP")
				continue
			}
			edit := runner.Edit{Err: save.Err, Forced: save.Forced}
			if edit.Err == nil {
				edit.Config, edit.Err = f.parse(save.Text)
			}
			if edit.Err == nil {
				edit.Err = f.check(edit.Config)
			}
			select {
			case edits <- edit:
			case <-ctx.Done():
			}
		}
	}()
	return edits
}
