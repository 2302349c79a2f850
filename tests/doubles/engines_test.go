//go:build cuda

package doubles

import (
	"context"
	"fmt"
	"hash/crc32"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/sample"
	"github.com/framepipe/framepipe/tests/fixtures"
	"github.com/framepipe/framepipe/tests/stages"
)

// h100 gives the card the memory that its pools and budgets are shares of.
const h100 = "DOUBLE_CARD_MB=80000"

// repeated returns a file in which a fixture comes four times. ffmpeg loses packets when it loops a
// transport stream, so that is made of the MP4.
func repeated(t *testing.T, file string) string {
	path := filepath.Join(t.TempDir(), file)
	file = strings.Replace(file, ".ts", ".mp4", 1)
	fixtures.FFmpeg(t, "", "-stream_loop", "3", "-i", fixtures.Path(file), "-c", "copy", path)
	return path
}

type seen struct {
	index int64
	time  time.Duration
	luma  uint32
}

// oneCore is how nvdecsrc reads every frame when its share of the machine is one core.
var oneCore = stages.Options{Threads: 1, UsesIdleDecoders: true}

func readAll(ctx context.Context, path string, choice backend.Choice) (frames []seen, err error) {
	_, err = stages.Decode(ctx, path, stages.On(choice), oneCore, func(f sample.Frame) error {
		host, err := f.Picture.Host()
		if err != nil {
			return err
		}
		defer host.Release()
		s := seen{index: f.Index, time: f.Time}
		for y := range host.Height {
			s.luma = crc32.Update(s.luma, crc32.IEEETable, host.Row(0, y)[:host.Width])
		}
		frames = append(frames, s)
		return nil
	})
	return frames, err
}

func mustReadAll(t *testing.T, path string, choice backend.Choice) []seen {
	t.Helper()
	frames, err := readAll(t.Context(), path, choice)
	if err != nil {
		t.Error(err)
	}
	return frames
}

// expectAtOnce lets no picture be decoded until so many decoders are each waiting with one.
func expectAtOnce(t *testing.T, decoders int, work func()) {
	t.Helper()
	waiting, release, done := counting("cuvidDecodePicture"), HoldEngines(), make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	fixtures.Eventually(func() bool { return waiting() >= decoders })
	if waiting() != decoders {
		t.Errorf("%d decoders are at work, want %d", waiting(), decoders)
	}
	release()
	<-done
}

func TestOneLongFileFillsEveryEngine(t *testing.T) {
	if !inOwnProcess(t, h100) {
		return
	}
	// An open GOP's first picture is decoded by the runs on both sides of it.
	for file, mostTwice := range map[string]int{"gops.mp4": 0, "gops.ts": 0, "gops-hevc.mp4": 40, "gops-vp9.webm": 0} {
		t.Run(file, func(t *testing.T) {
			checkNothingLives(t)
			path := repeated(t, file)
			created, decoded := counting("cuvidCreateDecoder"), counting("cuvidDecodePicture")
			var got []seen
			expectAtOnce(t, 8, func() { got = mustReadAll(t, path, backend.GPU) })
			if want := mustReadAll(t, path, backend.CPU); len(want) != 1200 || !slices.Equal(got, want) {
				t.Errorf("the %d frames are not the CPU's %d", len(got), len(want))
			}
			if created() != 8 || decoded() > 1200+mostTwice {
				t.Errorf("for 1200 frames: %d decoders, %d pictures decoded", created(), decoded())
			}
			checkNothingLives(t)
		})
	}
}

func TestAHighBitRateFillsEveryEngine(t *testing.T) {
	if !inOwnProcess(t, h100) {
		return
	}
	path := longAndShortGOPs(t, "160x144", 50, 4)
	expectAtOnce(t, 8, func() {
		if got := mustReadAll(t, path, backend.GPU); len(got) != 1200 {
			t.Errorf("%d frames", len(got))
		}
	})
}

// The card has room for the whole file, which is more than three decoders could hold on the CPU's terms.
func TestFinishedRunsDoNotKeepOthersFromStarting(t *testing.T) {
	if !inOwnProcess(t, h100, "DOUBLE_ENGINES=2") {
		return
	}
	decoded := counting("cuvidDecodePicture")
	reader := stages.Open(t, fixtures.Path("720p-900.mp4"), backend.GPU, oneCore)
	defer reader.Close()
	fixtures.Must(reader.Next(t.Context())).Picture.Release()
	fixtures.Await(t, "all runs but the first have ended", func() bool { return decoded() >= 900-60 })
}

func TestTheRunnerFillsTheEnginesUnlessThreadsIsSet(t *testing.T) {
	if !inOwnProcess(t, h100, "DOUBLE_ENGINES=4") {
		return
	}
	for threads, want := range map[int]int{0: 5, 2: 2} {
		checkNothingLives(t)
		created, downloaded := counting("cuvidCreateDecoder"), counting("bytes downloaded")
		overrides := config.Overrides{Inputs: []string{fixtures.Path("gops.mp4")}, Backend: "gpu", Sets: []string{fmt.Sprint("nvdecsrc.threads=", threads)}}
		var o outcome
		expectAtOnce(t, want, func() { o = runWith(t, overrides, 1) })
		if o.failed || created() != want || downloaded() != 0 {
			t.Errorf("with threads=%d: %d decoders, %d raw bytes downloaded\n%s", threads, created(), downloaded(), o.log)
		}
	}
}

// An eighth of this card holds two GOPs and their decoders, beside the one whose turn it is.
func TestDecodingAheadKeepsToItsShareOfTheCard(t *testing.T) {
	if !inOwnProcess(t, "DOUBLE_CARD_MB=1200") {
		return
	}
	allocations, frees := counting("cuMemAlloc_v2"), counting("frees")
	var got []seen
	expectAtOnce(t, 3, func() { got = mustReadAll(t, fixtures.Path("720p-900.mp4"), backend.GPU) })
	if len(got) != 900 || allocations() > 2*30+10 || frees() != 0 {
		t.Errorf("%d frames, %d allocations, %d frees", len(got), allocations(), frees())
	}
}

func TestFramesComeDownWithoutPinnedMemory(t *testing.T) {
	checkNothingLives(t)
	path, failures := fixtures.Path("720p-30.mp4"), counting("failures")
	Fail("cuMemAllocHost_v2", 1)
	if got := mustReadAll(t, path, backend.GPU); len(got) != 30 || !slices.Equal(got, mustReadAll(t, path, backend.CPU)) || failures() != 1 {
		t.Errorf("after %d failures, the %d frames are not the CPU's", failures(), len(got))
	}
	checkNothingLives(t)
}

func TestOneDecoderTakesOverWhereSeveralFail(t *testing.T) {
	// NVDEC is not started at an open GOP of H.264.
	open := filepath.Join(t.TempDir(), "open.mp4")
	fixtures.FFmpeg(t, "", "-i", fixtures.Path("gops.mp4"), "-g", "30", "-x264-params", "open-gop=1:b-adapt=0:scenecut=0", open)
	for path, call := range map[string]int{open: 0, fixtures.Path("gops.mp4"): 1, fixtures.Path("gops.mkv"): 200} {
		failures := counting("failures")
		Fail("cuvidMapVideoFrame64", call)
		if got := mustReadAll(t, path, backend.GPU); len(got) != 300 || !slices.Equal(got, mustReadAll(t, path, backend.CPU)) || failures() != min(call, 1) {
			t.Errorf("%s: after %d failures, the %d frames are not the CPU's", path, failures(), len(got))
		}
		checkNothingLives(t)
	}
}
