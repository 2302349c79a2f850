//go:build cuda

package doubles

import (
	"strings"
	"testing"

	"github.com/framepipe/framepipe"
	"github.com/framepipe/framepipe/tests/fixtures"
)

const embedded = `{pipelines: {p: {stages: [nvdecsrc, colorconv: {format: RGB}, framesink: {location: "-"}]}}}`

func TestLeavingAnEmbeddedRunFreesItsFrames(t *testing.T) {
	for _, loop := range []string{"false", "true"} {
		options := framepipe.Options{Inputs: []string{fixtures.Path("gops.mp4")}, Sets: []string{"nvdecsrc.loop=" + loop}, Backend: "gpu"}
		for frame, err := range framepipe.FramesFromText(t.Context(), embedded, options) {
			if err != nil {
				t.Fatal(err)
			} else if frame.Index == 3 {
				break
			}
		}
		checkNothingLives(t)
	}
}

// A host cannot be replaced as a worker is, so its later inputs go to the CPU.
func TestAnEmbeddedRunOutlivesAGPUFault(t *testing.T) {
	if !inOwnProcess(t, "DOUBLE_POISON_WIDTH=1920") {
		return
	}
	var log strings.Builder
	options := framepipe.Options{Inputs: []string{fixtures.Path("h264-1080p.mp4"), fixtures.Path("h264.mp4")}, Log: &log}
	given := map[string]int64{}
	for frame, err := range framepipe.FramesFromText(t.Context(), embedded, options) {
		if err == nil && frame.Index != given[frame.Name] || err != nil && !strings.Contains(err.Error(), "1080p") {
			t.Fatalf("%+v came after %v: %v", frame.Identity, given, err)
		}
		given[frame.Name]++
	}
	if given["h264"] != 60 || !strings.Contains(log.String(), "cpu  2 inputs: allocating GPU memory failed: an illegal memory access") {
		t.Errorf("the frames are %v, and the log:\n%s", given, &log)
	}
}
