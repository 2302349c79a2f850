package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/preview/dryrun"
	"github.com/framepipe/framepipe/internal/preview/sheet"
	"github.com/framepipe/framepipe/internal/report"
	"github.com/framepipe/framepipe/internal/runner"
)

// sheetLiveFor is how long a sheet takes frames from live inputs, unless --timeout is given.
const sheetLiveFor = 10 * time.Second

// previewOptions are those of one pass over the inputs that are there now.
func (f *runFlags) previewOptions() runner.Options {
	options := runner.Options{Options: f.Options, Log: os.Stderr}
	options.Watch = false
	return options
}

func (f *runFlags) printDryRun(c *config.Config) error {
	if err := f.check(c); err != nil {
		return err
	}
	ctx := untilSignal()
	forecast, err := dryrun.Run(ctx, c, f.previewOptions())
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	fmt.Print(forecast)
	return outcome(ctx, &report.Summary{InputFailed: forecast.Failed()}, nil)
}

func (f *runFlags) writeSheet(c *config.Config) error {
	if err := sheet.CheckPath(f.sheet, f.Force); err != nil {
		return fmt.Errorf("--sheet: %w", err)
	}
	options := f.previewOptions()
	options.LiveFor = cmp.Or(f.Timeout, sheetLiveFor)
	if err := options.Prepare(c, checkForRun); err != nil {
		return err
	}
	ctx := untilSignal()
	summary, err := sheet.Write(ctx, c, options, f.sheet)
	if err == nil {
		fmt.Fprint(os.Stderr, summary)
	}
	return outcome(ctx, summary, err)
}
