// Package stages names the parts of the GPU back end that can work or fail apart from each other, and
// lets tests decode a file on a back end of their choice.
package stages

import (
	"context"
	"errors"
	"io"
	"slices"
	"testing"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/codec"
	"github.com/framepipe/framepipe/internal/convert"
	"github.com/framepipe/framepipe/internal/jpeg"
	"github.com/framepipe/framepipe/internal/sample"
	"github.com/framepipe/framepipe/internal/source/file"
	"github.com/framepipe/framepipe/tests/fixtures"
)

// Stage is one such part.
type Stage string

// The stages.
const (
	NVDEC       Stage = "nvdec"
	Kernels     Stage = "kernels"
	JPEGEncoder Stage = "nvjpeg-encoder"
	JPEGDecoder Stage = "nvjpeg-decoder"
)

// All lists them.
var All = []Stage{NVDEC, Kernels, JPEGEncoder, JPEGDecoder}

// LeftOutVariable names the environment variable that lists, with spaces between them, the
// stages that the conformance suite is to keep on the CPU.
const LeftOutVariable = "FRAMEPIPE_TEST_WITHOUT"

// Check runs the stage's self-test on the first GPU.
func (s Stage) Check() (err error) {
	switch s {
	case NVDEC:
		return codec.CheckGPU(0)
	case Kernels:
		return convert.CheckGPU(0)
	case JPEGDecoder:
		return codec.CheckJPEG(0)
	}
	_, err = jpeg.CheckGPU(0)
	return err
}

// Tested is fixtures.Backend as a choice.
var Tested = backend.Choice(slices.Index(backend.Names, fixtures.Backend))

// On returns a stage that runs on that back end, and reports to nobody.
func On(choice backend.Choice) *backend.Stage {
	return backend.NewStage(backend.Request{Choice: choice}, nil)
}

// Options say what to decode.
type Options = file.Options

// Open opens a file or URL, and ends the test if that fails. The caller closes the reader.
func Open(t testing.TB, location string, choice backend.Choice, options Options) *file.Reader {
	t.Helper()
	reader, err := file.Open(t.Context(), location, On(choice), options)
	fixtures.Check(t, err)
	return reader
}

// Decoded is what is known of a file once it has been read to its end.
type Decoded struct {
	file.Work
	Damage error
}

// Decode lends each frame of a file or URL to use, and stops at the first error.
func Decode(ctx context.Context, location string, stage *backend.Stage, options Options, use func(sample.Frame) error) (Decoded, error) {
	reader, err := file.Open(ctx, location, stage, options)
	if err != nil {
		return Decoded{}, err
	}
	defer reader.Close()
	for {
		f, err := reader.Next(ctx)
		if errors.Is(err, io.EOF) {
			return Decoded{reader.Work(), reader.Damage()}, nil
		} else if err != nil {
			return Decoded{}, err
		}
		err = use(f)
		f.Picture.Release()
		if err != nil {
			return Decoded{}, err
		}
	}
}
