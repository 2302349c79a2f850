package live

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/framepipe/framepipe/tests/camera"
	"github.com/framepipe/framepipe/tests/fixtures"
)

// Each save changes the size, the quality and the folder of a 1080p30 RTSP camera's frames.
// The time runs from before the write until the new folder holds a whole frame.
func BenchmarkSaveToFirstFrame(b *testing.B) {
	server := camera.Start(b, "door", camera.Stream{Width: 1920, Height: 1080, Rate: 30, GOP: 30})
	config := func(n int) string {
		return stages(server.URL("door"), "nvdecsrc", fmt.Sprintf("colorconv: {short-side: %d}", 360+n%2*360),
			fmt.Sprintf("nvjpegenc: {quality: %d}", 70+n%20), writes(fmt.Sprint(n)))
	}
	r := start(b, config(0))
	r.awaitFrames("0", 30)
	var waits []time.Duration
	for n := 1; b.Loop(); n++ {
		saved := time.Now()
		fixtures.Write(b, []byte(config(n)), r.File("config.yaml"))
		for r.frames(fmt.Sprint(n)) == nil && time.Since(saved) < fixtures.HangAfter {
			time.Sleep(time.Millisecond)
		}
		waits = append(waits, time.Since(saved))
		r.awaitFrames(fmt.Sprint(n), 3+n%5)
	}
	slices.Sort(waits)
	b.ReportMetric(0, "ns/op")
	for unit, wait := range map[string]time.Duration{"ms-least": waits[0], "ms-median": waits[len(waits)/2], "ms-most": waits[len(waits)-1]} {
		b.ReportMetric(float64(wait.Milliseconds()), unit)
	}
}
