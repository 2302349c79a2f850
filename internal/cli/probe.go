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
	"github.com/framepipe/framepipe/internal/probe"
	"github.com/framepipe/framepipe/internal/report"
)

func probeCommand() *cobra.Command {
	var options probe.Options
	var choice string
	var asJSON bool
	command := &cobra.Command{
		Use:   "probe FILE...",
		Short: "Show a file's streams, true frame count, key frames, colour, rotation and decoder",
		RunE: func(_ *cobra.Command, paths []string) (err error) {
			if len(paths) == 0 {
				return errors.New("name a file, as in 'pipeline probe clip.mp4'")
			}
			if options.Choice, err = parseBackend(choice); err != nil {
				return err
			}
			return probeAll(untilSignal(), paths, options, asJSON)
		},
	}
	flags := command.Flags()
	flags.BoolVar(&asJSON, "json", false, "print a line of JSON for each file")
	flags.BoolVar(&options.Decode, "decode", false, "decode every frame, to look for damage in all of them")
	flags.StringVar(&choice, "backend", backend.Auto.String(), "decode on this `BACKEND`: "+strings.Join(backend.Names, ", "))
	flags.StringVar(&options.Certificate, "tls-certificate", "", "trust the certificate in this `FILE`, or any")
	completeWords(command, "backend", backend.Names)
	return command
}

func probeAll(ctx context.Context, paths []string, options probe.Options, asJSON bool) (status error) {
	fail := func(path, cause string) {
		fmt.Fprintf(os.Stderr, "error: %s: %s\n", report.Printable(address.RedactValue(path)), report.Printable(cause))
		status = statusFailed
	}
	for _, path := range paths {
		found, err := probe.File(ctx, path, options)
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err != nil:
			fail(path, err.Error())
			continue
		case asJSON:
			err = json.NewEncoder(os.Stdout).Encode(found)
		default:
			_, err = fmt.Printf("%s: %s\n%s", report.Printable(address.RedactValue(path)), found.Container, found.Text())
		}
		if err != nil {
			fail(path, err.Error())
		}
		for _, stream := range found.Streams {
			if stream.Error != "" {
				fail(path, stream.Error)
			}
		}
	}
	return status
}
