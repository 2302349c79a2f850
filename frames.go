package framepipe

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"iter"

	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/report"
	"github.com/framepipe/framepipe/internal/runner"
)

// Options change a config as the arguments of 'pipeline run' do. The zero value changes nothing.
type Options struct {
	// Inputs replace the config's: files, folders, globs, URLs, @lists and @tables.
	Inputs []string
	// Vars are NAME=VALUE, and Sets are [PIPELINE/]STAGE.PROPERTY=VALUE.
	Vars, Sets []string
	// Backend is "auto", "gpu" or "cpu", for every stage.
	Backend string
	// Jobs is how many files are worked on at once, with their frames mixed. With 0 or 1,
	// the files come whole and in order.
	Jobs int
	// Log, if set, gets the warnings, the failures and the closing summary, as lines for people.
	Log io.Writer
}

// Frame is what a framesink whose location is "-" was given.
type Frame struct {
	Identity
	// Pipeline and Sink are the names, in the config, of where it came out.
	Pipeline, Sink string
	Width, Height  int
	// Format is GStreamer's name for the pixels, such as "RGB" or "I420", or the media type
	// of an encoded frame, such as "image/jpeg".
	Format string
	// DType is "uint8", "uint16", "float16" or "float32" for RGB, BGR, RGBP, GRAY8 and GRAY16_LE, and otherwise empty.
	DType string
	// Data is the caller's to keep. Rows and planes have no padding, and values are little-endian.
	Data []byte
}

// InputError is the failure of one input. The others go on.
type InputError struct {
	// Source and Name are as in an [Identity]. A path that gave no input has no Name.
	Pipeline, Source, Name string
	Err                    error
}

func (e *InputError) Error() string {
	return report.Printable(cmp.Or(e.Source, e.Name)) + ": " + e.Err.Error()
}

func (e *InputError) Unwrap() error { return e.Err }

// Frames runs the config in a file, and yields the frames of each framesink whose location
// is "-". Those of one input and sink come in order. Other sinks write as they always do.
//
// Each range over the result is a run. Files wait for the loop's body; a camera cannot, and
// drops its oldest frames. Leaving the loop stops the run and frees what it holds.
//
// An error comes with a zero Frame. After an [*InputError] the run goes on. Any other is the
// last thing yielded: a mistake in the config, output that cannot be written, or ctx.Err().
func Frames(ctx context.Context, path string, options Options) iter.Seq2[Frame, error] {
	return frames(ctx, options, func(overrides config.Overrides) (*config.Config, error) {
		return config.Load(path, catalog(), overrides)
	})
}

// FramesFromText is [Frames] for a config's YAML. Its relative inputs start at the working directory.
func FramesFromText(ctx context.Context, yaml string, options Options) iter.Seq2[Frame, error] {
	return frames(ctx, options, func(overrides config.Overrides) (*config.Config, error) {
		return config.Parse("config", []byte(yaml), catalog(), overrides)
	})
}

type loader func(config.Overrides) (*config.Config, error)

func frames(ctx context.Context, options Options, load loader) iter.Seq2[Frame, error] {
	return func(yield func(Frame, error) bool) {
		if c, err := options.checked(load); err != nil || ctx.Err() != nil {
			yield(Frame{}, cmp.Or(err, ctx.Err()))
		} else {
			run(ctx, c, options, yield)
		}
	}
}

func (o Options) checked(load loader) (*config.Config, error) {
	if o.Jobs < 0 {
		return nil, fmt.Errorf("Options.Jobs is %d, and cannot be negative", o.Jobs)
	}
	if err := Register(); err != nil {
		return nil, err
	}
	c, err := load(config.Overrides{Inputs: o.Inputs, Vars: o.Vars, Sets: o.Sets, Backend: o.Backend})
	if err != nil {
		return nil, err
	}
	return c, runner.CheckForInbox(c)
}
