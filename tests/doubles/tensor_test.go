//go:build cuda

package doubles

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/elements"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/tests/fixtures"
)

const floatFrames, floatFrameSize = 39, 50 * 30 * 3 * 2

// runFloats sends float frames to a sink, in which OUT is a new folder.
func runFloats(t *testing.T, backend, sink string) outcome {
	t.Helper()
	output := t.TempDir()
	text := "pipelines: {p: {stages: [nvdecsrc, {colorconv: {width: 50, height: 30, dtype: float16, mean: 0.5}}, " + strings.ReplaceAll(sink, "OUT", output) + "]}}"
	overrides := config.Overrides{Inputs: []string{fixtures.Path("h264-edit-list.mp4")}, Backend: backend}
	t.Chdir(t.TempDir())
	c, err := config.Load(fixtures.Write(t, []byte(text), "c.yaml"), elements.Catalog(), overrides)
	fixtures.Check(t, err)
	return runConfig(t, c, 1, output)
}

const toFile = `{filesink: {location: "OUT/floats"}}`

func TestFloatsLeaveTheGPUOnlyWhenMapped(t *testing.T) {
	for sink, want := range map[string]int{"fakesink": 0, toFile: floatFrames * floatFrameSize} {
		downloaded, launches := counting("bytes downloaded"), counting("cuLaunchKernel")
		if o := runFloats(t, "gpu", sink); o.failed || downloaded() != want || launches() != 2*floatFrames {
			t.Errorf("%s: %d bytes downloaded, want %d; %d launches\n%s", sink, downloaded(), want, launches(), o.log)
		}
		checkNothingLives(t)
	}
}

func TestFloatsSurviveAFallback(t *testing.T) {
	want := fixtures.Read(t, runFloats(t, "cpu", toFile).output, "floats")
	for _, function := range []string{"cuLaunchKernel", "cuMemcpyHtoDAsync_v2"} {
		for call := 1; call <= 2; call++ { // the conversion's, then the floats'
			t.Run(fmt.Sprint(function, "/", call), func(t *testing.T) {
				Fail(function, call)
				o := runFloats(t, "auto", toFile)
				if o.failed || !strings.Contains(o.log, " failed: ") || len(want) == 0 || !bytes.Equal(fixtures.Read(t, o.output, "floats"), want) {
					t.Errorf("the floats are not the CPU's:\n%s", o.log)
				}
				checkNothingLives(t)
			})
		}
	}
}
