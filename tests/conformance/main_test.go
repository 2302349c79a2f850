// Package conformance holds what every back end must do. The same tests run on
// the CPU, on the test doubles and on a GPU, and none of them skips.
//
// FRAMEPIPE_TEST_BACKEND is cpu (the default) or gpu.
package conformance

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/go-gst/go-gst/gst"

	"github.com/framepipe/framepipe/elements"
	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/doctor"
)

// tested is the back end under test: GPU or CPU, never Auto.
var tested = backend.Choice(slices.Index(backend.Names, cmp.Or(os.Getenv("FRAMEPIPE_TEST_BACKEND"), "cpu")))

func TestMain(m *testing.M) {
	if tested != backend.GPU && tested != backend.CPU {
		fmt.Println("FRAMEPIPE_TEST_BACKEND must be cpu or gpu")
		os.Exit(1)
	}
	gst.Init(nil)
	if err := elements.Register(nil); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
	if tested == backend.GPU {
		if report := doctor.Examine(); !report.Complete() {
			fmt.Print(report)
			os.Exit(1)
		}
	}
	os.Exit(m.Run())
}

func stageOn(choice backend.Choice) *backend.Stage {
	return backend.NewStage(backend.Request{Choice: choice}, nil)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func distance(a, b int) int { return max(a-b, b-a) }
