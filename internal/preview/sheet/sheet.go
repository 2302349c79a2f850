// Package sheet makes a contact sheet of the frames that a config would write. It runs the config
// with sinks that hand over small pictures, keeps a bounded number of those, and draws them in a grid.
package sheet

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"image/jpeg"
	"image/png"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/framepipe/framepipe/internal/address"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/report"
	"github.com/framepipe/framepipe/internal/runner"
	"github.com/framepipe/framepipe/internal/storage"
)

// MostFrames is how many frames a sheet has room for.
const MostFrames = 100

func encodeJPEG(to io.Writer, picture image.Image) error {
	return jpeg.Encode(to, picture, &jpeg.Options{Quality: 90})
}

var encoders = map[string]func(io.Writer, image.Image) error{".jpg": encodeJPEG, ".jpeg": encodeJPEG, ".png": png.Encode}

func encoderFor(path string) func(io.Writer, image.Image) error {
	return encoders[strings.ToLower(filepath.Ext(path))]
}

// CheckPath refuses a path that a sheet cannot be written to. Only force lets it replace another kind of picture.
func CheckPath(path string, force bool) error {
	if encoderFor(path) == nil || address.IsURL(path) {
		return fmt.Errorf("%s must be a local file that ends in .jpg or .png", report.Printable(address.RedactValue(path)))
	}
	existing, _ := os.Stat(path)
	if stdin, _ := os.Stdin.Stat(); os.SameFile(existing, stdin) {
		return fmt.Errorf("%s is standard input, and would be replaced; name another file", report.Printable(path))
	} else if existing != nil && existing.Mode().IsRegular() && existing.Size() > 0 && !force && !isSheet(path) {
		return fmt.Errorf("%s exists, and is no contact sheet; name another file, or use --force", report.Printable(path))
	}
	return storage.CannotWrite(path, storage.CheckWritable(path))
}

// Write writes the sheet of a config that has passed runner.Check, and changes that config's sinks.
// If ctx ends, the sheet has the frames so far. With an error, the run was refused.
func Write(ctx context.Context, c *config.Config, options runner.Options, path string) (*report.Summary, error) {
	if err := divert(c); err != nil {
		return nil, err
	}
	frames := newCollector(options.Task)
	// Without a folder the run has no records, so it skips no input and takes no lock.
	options.UsualOutput, c.Output = c.Output, ""
	options.Receiver, options.Narrow, options.AlsoWrites = frames.receive, frames.narrow, path
	run := runner.New(c, options)
	summary, err := run.Run(ctx)
	if err != nil || summary.Halted != nil {
		return summary, err
	}
	page := frames.page()
	if len(page.tiles) == 0 {
		err = errors.New("there is no frame to show, so no sheet was written")
	} else {
		err = page.write(context.WithoutCancel(ctx), path)
	}
	if err != nil {
		return &report.Summary{Text: "error: " + report.Sanitize(err.Error()) + "\n", Halted: err}, nil
	}
	summary.Text = ""
	if ctx.Err() == nil && stoppedLive(run.Snapshot()) {
		summary.Text = fmt.Sprintf("Live inputs were read for %s; --timeout sets that\n", options.LiveFor)
	}
	summary.Text += fmt.Sprintf("The sheet is %s, with %s\n", report.Printable(path), page.contents)
	return summary, nil
}

func stoppedLive(s report.Snapshot) bool {
	var stopped, ended int
	for _, p := range s.Pipelines {
		for _, in := range p.Live {
			in.State.Tally(&stopped, &ended, &ended)
		}
	}
	return stopped > 0
}

func (p page) write(ctx context.Context, path string) error {
	picture, err := p.draw()
	if err != nil {
		return err
	}
	var file bytes.Buffer
	if err := encoderFor(path)(&file, picture); err != nil {
		return err
	}
	return storage.Write(ctx, path, "", func(to io.Writer) error {
		_, err := to.Write(marked(file.Bytes()))
		return err
	})
}
