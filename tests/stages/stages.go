// Package stages names the parts of the GPU back end that can work or fail apart from each other.
package stages

import (
	"slices"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/convert"
	"github.com/framepipe/framepipe/internal/decode"
	"github.com/framepipe/framepipe/internal/jpeg"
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
		return decode.CheckGPU(0)
	case Kernels:
		return convert.CheckGPU(0)
	case JPEGDecoder:
		return decode.CheckJPEG(0)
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
