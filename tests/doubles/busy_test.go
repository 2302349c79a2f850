//go:build cuda

package doubles

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/sample"
	"github.com/framepipe/framepipe/tests/fixtures"
	"github.com/framepipe/framepipe/tests/stages"
)

// longAndShortGOPs returns flat H.264 in which GOPs of 250 and 50 frames take turns, padded to a bit rate at 30 frames a second.
func longAndShortGOPs(t testing.TB, size string, megabits, pairs int) string {
	folder := t.TempDir()
	fixtures.FFmpeg(t, folder, "-f", "lavfi", "-i", "color=gray:r=30:s="+size, "-frames:v", "300", "-c:v", "libx264", "-preset", "ultrafast", "-g", "250",
		"-x264-params", "aud=1", "flat.h264")
	delimiter := []byte{0, 0, 0, 1, 9}
	filler := slices.Concat([]byte{0, 0, 0, 1, 12}, bytes.Repeat([]byte{0xff}, megabits*1e6/8/30), []byte{0x80})
	var padded []byte
	for _, picture := range bytes.Split(fixtures.Read(t, folder, "flat.h264"), delimiter)[1:] {
		padded = append(append(append(padded, delimiter...), picture...), filler...)
	}
	fixtures.FFmpeg(t, folder, "-r", "30", "-i", fixtures.Write(t, padded, folder, "padded.h264"), "-c", "copy", "pair.mp4")
	fixtures.FFmpeg(t, folder, "-stream_loop", fmt.Sprint(pairs-1), "-i", "pair.mp4", "-c", "copy", "long.mp4")
	return filepath.Join(folder, "long.mp4")
}

// BenchmarkBusyEngines reports the share of the time that seven engines work on one long 1080p file.
// They are slow, so that two cores can supply their pixels. 'make bench-engines' sets that up.
func BenchmarkBusyEngines(b *testing.B) {
	const engines, frameTime, pairs = 7, 40 * time.Millisecond, 32
	for _, megabits := range []int{6, 50} {
		b.Run(fmt.Sprint(megabits, "Mbps"), func(b *testing.B) {
			path, done := longAndShortGOPs(b, "1920x1080", megabits, pairs), make(chan error, 1)
			go func() {
				_, err := stages.Decode(b.Context(), path, stages.On(backend.GPU), oneCore, func(sample.Frame) error { return nil })
				done <- err
			}()
			// The last GOPs cannot fill the engines, so only the first three quarters count.
			decoded, began := counting("cuvidDecodePicture"), time.Now()
			for decoded() < 300*pairs*3/4 && len(done) == 0 {
				time.Sleep(10 * time.Millisecond)
			}
			b.ReportMetric(100*float64(decoded())*frameTime.Seconds()/engines/time.Since(began).Seconds(), "%busy")
			fixtures.Check(b, <-done)
		})
	}
}
