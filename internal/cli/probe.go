package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/framepipe/framepipe/internal/address"
	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/batch"
	"github.com/framepipe/framepipe/internal/batch/inventory"
	"github.com/framepipe/framepipe/internal/batch/worker"
	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/records"
	"github.com/framepipe/framepipe/internal/report"
)

type probeFlags struct {
	inventory.Options
	asJSON, asCSV bool
}

func probeCommand() *cobra.Command {
	var f probeFlags
	var jobs runFlags
	var choice string
	command := &cobra.Command{
		Use:   "probe INPUT...",
		Short: "Show the streams, true frame count, key frames, colour, rotation and decoder of videos",
		Long: "Show the streams, true frame count, key frames, colour, rotation and decoder of the files, folders, globs, URLs,\n" +
			"@lists and @tables named, in their order.",
		Example: "  pipeline probe clip.mp4\n  pipeline probe videos/ --csv > videos.csv",
		RunE: func(command *cobra.Command, args []string) (err error) {
			if len(args) == 0 {
				return errors.New("name a file or a folder, as in 'pipeline probe clip.mp4'")
			} else if f.Choice, err = parseBackend(choice); err != nil {
				return err
			} else if err := jobs.parseJobFlags(command); err != nil {
				return err
			}
			f.Jobs, f.WithSizes = jobs.Jobs, f.asCSV
			if f.Jobs == 0 {
				f.Jobs = batch.CPUJobs()
			}
			f.Pool = &worker.Pool{Launch: worker.Process("--only-probes"), Stall: jobs.Stall, Timeout: jobs.Timeout}
			f.Pool.Start()
			defer f.Pool.Close()
			ctx := untilSignal()
			if err := f.probeAll(ctx, args); ctx.Err() == nil {
				return err
			}
			return context.Cause(ctx)
		},
	}
	flags := command.Flags()
	flags.BoolVar(&f.asJSON, "json", false, "print a line of JSON for each file")
	flags.BoolVar(&f.asCSV, "csv", false, "print a table with a row for each file, which run takes as an @table")
	command.MarkFlagsMutuallyExclusive("json", "csv")
	flags.BoolVar(&f.Decode, "decode", false, "decode every frame, to look for damage in all of them")
	flags.StringVar(&choice, "backend", backend.Auto.String(), "decode on this `BACKEND`: "+strings.Join(backend.Names, ", "))
	flags.StringVar(&f.Certificate, "tls-certificate", "", "trust the certificate in this `FILE`, or any")
	jobs.addJobFlags(command)
	completeWords(command, "backend", backend.Names)
	return command
}

func (f *probeFlags) probeAll(ctx context.Context, locations []string) (status error) {
	found, err := inputs.Find(ctx, inputs.Entries(locations...), inputs.Options{
		Written: func(folders []string) func(string) bool { return records.Written(ctx, "", folders) },
	})
	if err != nil {
		return err
	}
	inputs.Name(found.Inputs, nil, nil)
	fail := func(what, cause string) {
		fmt.Fprintf(os.Stderr, "error: %s: %s\n", report.Printable(address.RedactValue(what)), report.Printable(cause))
		status = statusFailed
	}
	write, err := f.writer(found.Inputs)
	for item := range inventory.Probe(ctx, found.Inputs, f.Options) {
		if err == nil {
			err = write(item)
		}
		if err != nil {
			fail("standard output", err.Error())
			break
		} else if item.Error != "" {
			fail(item.Input.Location, item.Error)
		}
		for _, stream := range item.Streams {
			if stream.Error != "" {
				fail(item.Input.Location, stream.Error)
			}
		}
	}
	if found.Ignored > 0 {
		fmt.Fprintf(os.Stderr, "note: files were passed over for their extension: %d, such as %s\n", found.Ignored, report.Printable(found.IgnoredExample))
	}
	return status
}

// writer returns the function that prints an item in the chosen form.
func (f *probeFlags) writer(all []*inputs.Input) (func(inventory.Item) error, error) {
	switch {
	case f.asCSV:
		table, err := inventory.NewTable(os.Stdout, all)
		return table.Write, err
	case f.asJSON:
		return func(item inventory.Item) error { return json.NewEncoder(os.Stdout).Encode(item.Report) }, nil
	}
	return func(item inventory.Item) (err error) {
		if item.Error == "" {
			_, err = fmt.Printf("%s: %s\n%s", report.Printable(address.RedactValue(item.Input.Location)), item.Container, item.Text())
		}
		return err
	}, nil
}
