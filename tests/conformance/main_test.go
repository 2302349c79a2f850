// Package conformance holds what every back end must do. The same tests run on
// the CPU, on the test doubles and on a GPU, and none of them skips.
//
// FRAMEPIPE_TEST_BACKEND is cpu (the default) or gpu. FRAMEPIPE_TEST_WITHOUT lists the stages
// that a GPU host lacks, which then run on the CPU.
package conformance

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/go-gst/go-gst/gst"

	"github.com/framepipe/framepipe/elements"
	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/tests/stages"
)

// on returns the back end on which a stage is tested: GPU or CPU, never Auto.
func on(stage stages.Stage) backend.Choice {
	if slices.Contains(strings.Fields(os.Getenv(stages.LeftOutVariable)), string(stage)) {
		return backend.CPU
	}
	return stages.Tested
}

var decoding, converting, encoding = on(stages.NVDEC), on(stages.Kernels), on(stages.JPEGEncoder)

// backendOf returns the value of an element's backend property.
func backendOf(element string) backend.Choice {
	// nvjpegenc converts what is not JPEG's YUV, and with gpu would insist on the kernels for that.
	if element == "nvjpegenc" && encoding == backend.GPU && converting == backend.CPU {
		return backend.Auto
	}
	return map[string]backend.Choice{"nvdecsrc": decoding, "nvdec": decoding, "frameselect": converting, "colorconv": converting, "nvjpegenc": encoding}[element]
}

func TestMain(m *testing.M) {
	if stages.Tested != backend.GPU && stages.Tested != backend.CPU {
		fmt.Println("FRAMEPIPE_TEST_BACKEND must be cpu or gpu")
		os.Exit(1)
	}
	gst.Init(nil)
	if err := elements.Register(nil); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
	os.Exit(m.Run())
}

func distance(a, b int) int { return max(a-b, b-a) }
