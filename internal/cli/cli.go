// Package cli is the command line of the pipeline program.
package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/framepipe/framepipe/internal/batch/worker"
	"github.com/framepipe/framepipe/internal/doctor"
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
	root.AddCommand(runCommand(), benchCommand(), validateCommand(), graphCommand(), elementsCommand(), schemaCommand(),
		exampleCommand(), probeCommand(), doctorCommand(), versionCommand(), manualCommand(), workerCommand())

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
	return &cobra.Command{
		Use: worker.Command, Hidden: true, Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error { return worker.Main(args[0], registerElements) },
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
