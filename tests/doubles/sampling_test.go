//go:build cuda

package doubles

import (
	"fmt"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/sample"
	"github.com/framepipe/framepipe/tests/fixtures"
	"github.com/framepipe/framepipe/tests/stages"
)

func runSampled(t *testing.T, backend, file string, properties ...string) outcome {
	t.Helper()
	overrides := config.Overrides{Inputs: []string{fixtures.Path(file)}, Backend: backend}
	for _, property := range properties {
		overrides.Sets = append(overrides.Sets, "nvdecsrc."+property)
	}
	return runWith(t, overrides, 1)
}

func TestOnlyWantedFramesLeaveNVDEC(t *testing.T) {
	checkNothingLives(t)
	decoded, mapped, decoders := counting("cuvidDecodePicture"), counting("cuvidMapVideoFrame64"), counting("cuvidCreateDecoder")
	if o := runSampled(t, "gpu", "gops.ts", "frames=29,59,89,119,149,179,209,239", "threads=3"); o.failed {
		t.Fatal(o.log)
	}
	if decoded() != 8*16 || mapped() != 8 || decoders() > 3 {
		t.Errorf("for the last frames of 8 GOPs: %d pictures decoded, %d mapped, on %d decoders", decoded(), mapped(), decoders())
	}
	checkNothingLives(t)
}

func TestFaultInOneRunCostsNoFrame(t *testing.T) {
	want := runSampled(t, "cpu", "gops-hevc.mp4", "every=11")
	for _, call := range []int{1, 30, 90} {
		t.Run(fmt.Sprint(call), func(t *testing.T) {
			Fail("cuvidDecodePicture", call)
			o := runSampled(t, "auto", "gops-hevc.mp4", "every=11", "threads=4")
			if o.failed || !strings.Contains(o.log, "decoding on NVDEC failed") {
				t.Fatal(o.log)
			}
			checkSamePictures(t, o.output, want.output)
			checkNothingLives(t)
		})
	}
}

func TestReaderThatIsLeftMidwayLeaksNothing(t *testing.T) {
	for _, file := range []string{"gops.mp4", "gops-false-times.mkv"} {
		for _, spec := range []sample.Spec{{}, {Every: 3}, {Count: 9}, {Every: 2, ClipLength: 6, ClipStride: 3}} {
			for frames := range 3 {
				fixtures.Check(t, readOnGPU(t, fixtures.Path(file), stages.Options{Threads: 4, Sample: spec}, frames*4))
				checkNothingLives(t)
			}
		}
	}
}
