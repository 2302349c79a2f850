// Package cli is the command line of the pipeline program.
package cli

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"

	"github.com/framepipe/framepipe/elements"
	"github.com/framepipe/framepipe/internal/batch/worker"
	"github.com/framepipe/framepipe/internal/doctor"
	"github.com/framepipe/framepipe/internal/helper"
	"github.com/framepipe/framepipe/internal/version"
)

// The exit statuses. A signal gives 128 plus its number.
const (
	statusFailed exitStatus = 1
	statusUsage  exitStatus = 2
)

// exitStatus is the error of a command that has already printed what is wrong. Any other
// error is a mistake in the usage or the config, and is printed by Main.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// Main runs the command line and returns the exit status.
func Main() int {
	root := &cobra.Command{
		Use:           "pipeline",
		Short:         "Turn video into frames, on an NVIDIA GPU or the CPU",
		Example:       "  pipeline clip.mp4    # short for: pipeline frames clip.mp4\n  pipeline run my.yaml videos/",
		Version:       version.Number,
		SilenceErrors: true,
		SilenceUsage:  true,
		RunE: func(command *cobra.Command, _ []string) error {
			command.PrintErr(command.UsageString())
			return statusUsage
		},
	}
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w; see '%s --help'", err, command.CommandPath())
	})
	root.AddCommand(framesCommand(), runCommand(), benchCommand(), validateCommand(), graphCommand(), elementsCommand(), schemaCommand(),
		exampleCommand(), probeCommand(), doctorCommand(), versionCommand(), manualCommand(), workerCommand(), helperCommand())

	root.SetArgs(withDefaultCommand(root, os.Args[1:]))
	err := root.Execute()
	if status, printed := errors.AsType[exitStatus](err); printed {
		return int(status)
	} else if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return int(statusUsage)
	}
	return 0
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		Run:               func(*cobra.Command, []string) { fmt.Println("framepipe", version.Number) },
	}
}

func workerCommand() *cobra.Command {
	var onlyProbes bool
	command := &cobra.Command{
		Use: worker.Command, Hidden: true, Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			go limitHeapGrowth(workerHeadroom)
			if onlyProbes {
				return worker.Main(args[0], func() error { return nil })
			}
			return worker.Main(args[0], registerElements)
		},
	}
	command.Flags().BoolVar(&onlyProbes, "only-probes", false, "do not start GStreamer")
	return command
}

func helperCommand() *cobra.Command {
	return &cobra.Command{
		Use: helper.Command, Hidden: true, Args: cobra.ExactArgs(3),
		RunE: func(_ *cobra.Command, args []string) error {
			go trimArenas()
			debug.SetGCPercent(400) // The heap is small, and every video that is opened leaves garbage.
			return helper.Main(args[0], args[1], args[2], elements.Catalog(), registerElements)
		},
	}
}

func doctorCommand() *cobra.Command {
	var needGPU bool
	command := &cobra.Command{
		Use: "doctor", Short: "Show the libraries and GPUs found, and test each GPU stage against the CPU", Args: cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			report := doctor.Examine()
			fmt.Print(report)
			if report.Faulty() || needGPU && !report.Complete() {
				return statusFailed
			}
			return nil
		},
	}
	command.Flags().BoolVar(&needGPU, "need-gpu", false, "exit with status 1 unless every stage can run on every GPU")
	return command
}

// overview is Markdown, for the first manual page.
const overview = `pipeline builds GStreamer pipelines from a YAML config, and takes edits to it while it runs.
It turns files and cameras into JPEG files, WebDataset shards and NumPy arrays. Each stage runs on an
NVIDIA GPU where it can, and otherwise on the CPU.

    pipeline clip.mp4
    pipeline frames videos/ --fps 1 --size 224 --print-config > my.yaml
    pipeline run my.yaml

The exit status is 0 if all was done, 1 if some input failed, 2 for a bad config or usage, and 130 or
143 after a signal. Running again skips the inputs that are complete.

The whole manual is in share/doc/framepipe, and the shipped configs are in share/framepipe/configs,
both under the prefix that pipeline is installed in.`

func manualCommand() *cobra.Command {
	return &cobra.Command{
		Use: "manual FOLDER", Short: "Write the man pages", Hidden: true, Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			root := command.Root()
			root.Long, root.DisableAutoGenTag = overview, true
			return doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "framepipe " + version.Number, Manual: "framepipe"}, args[0])
		},
	}
}
