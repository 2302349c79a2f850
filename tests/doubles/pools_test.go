//go:build cuda

package doubles

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/tests/fixtures"
)

// linked returns a folder of links to some fixtures, which take turns.
func linked(t *testing.T, count int, files ...string) string {
	folder := t.TempDir()
	for i := range count {
		file := files[i%len(files)]
		fixtures.Check(t, os.Symlink(fixtures.Path(file), filepath.Join(folder, fmt.Sprintf("%03d-%s", i, file))))
	}
	return folder
}

// Freeing memory may wait for the whole device, and the doubles abort on any other such wait.
func TestAHundredLikeClipsShareWhatTheFirstOnesMade(t *testing.T) {
	checkNothingLives(t)
	downloaded, allocations, pinned, frees := counting("bytes downloaded"), counting("cuMemAlloc_v2"), counting("cuMemAllocHost_v2"), counting("frees")
	decoders, reconfigured, streams := counting("cuvidCreateDecoder"), counting("cuvidReconfigureDecoder"), counting("cuStreamCreate")
	states, launches, encodes := counting("nvjpegEncoderStateCreate"), counting("cuLaunchKernel"), counting("nvjpegEncodeYUV")
	if o := runWith(t, config.Overrides{Inputs: []string{linked(t, 100, "h264-interlaced.mp4")}, Backend: "gpu"}, 2); o.failed {
		t.Fatal(o.log)
	}
	frames := 100 * 20
	if downloaded() != 0 || launches() != frames || encodes() != frames {
		t.Errorf("for %d frames: %d raw bytes downloaded, %d launches, %d encodes", frames, downloaded(), launches(), encodes())
	}
	if decoders() > 2 || reconfigured() != 0 || states() < 2 || states() > 8 {
		t.Errorf("2 clips at a time: %d decoders, %d reconfigurations, %d encoder states", decoders(), reconfigured(), states())
	}
	if allocations() > 100 || pinned() > states() || streams() > 30 || frees() != 0 {
		t.Errorf("for %d frames: %d allocations, %d of pinned memory, %d streams, %d frees", frames, allocations(), pinned(), streams(), frees())
	}
	checkNothingLives(t)
}

var unlikeClips = []string{"h264-530.mp4", "h264-532.mp4", "h264-wide-pixels.mp4", "h264-crop-every-side.mp4", "h264-interlaced.mp4"}

func TestOneDecoderIsReconfiguredForClipsOfManySizes(t *testing.T) {
	checkNothingLives(t)
	folder := linked(t, 10, unlikeClips...)
	created, reconfigured := counting("cuvidCreateDecoder"), counting("cuvidReconfigureDecoder")
	o := run(t, "gpu", 1, folder)
	// The clips have three coded sizes, and come twice.
	if o.failed || created() != 1 || reconfigured() != 5 {
		t.Fatalf("%d decoders, %d reconfigurations\n%s", created(), reconfigured(), o.log)
	}
	want := run(t, "cpu", 1, folder)
	checkSamePictures(t, o.output, want.output)

	checkNothingLives(t)
	created = counting("cuvidCreateDecoder")
	Fail("cuvidReconfigureDecoder", 2)
	o = run(t, "gpu", 1, folder)
	if o.failed || created() != 2 {
		t.Fatalf("%d decoders after a failed reconfiguration\n%s", created(), o.log)
	}
	checkSamePictures(t, o.output, want.output)
	checkNothingLives(t)
}

func TestADriverThatDoesNotReconfigureRightIsNotAskedTo(t *testing.T) {
	for _, fault := range []string{"DOUBLE_WRONG=reconfigure", "DOUBLE_WRONG=growth", "DOUBLE_FAIL=cuvidReconfigureDecoder:1", "DOUBLE_FAIL=cuvidReconfigureDecoder:2"} {
		if !inOwnProcess(t, fault) {
			fixtures.Pipeline(t, []string{fault}, "doctor").Expect(t, 0, "decoders are not reconfigured")
			continue
		}
		folder, reconfigured := linked(t, 5, unlikeClips...), counting("cuvidReconfigureDecoder")
		o := run(t, "gpu", 1, folder)
		if o.failed || reconfigured() != 0 {
			t.Fatalf("%d reconfigurations\n%s", reconfigured(), o.log)
		}
		checkSamePictures(t, o.output, run(t, "cpu", 1, folder).output)
		return
	}
}

func TestOnlyTheProfileOfTheSelfTestIsReconfigured(t *testing.T) {
	checkNothingLives(t)
	reconfigured := counting("cuvidReconfigureDecoder")
	if o := run(t, "gpu", 1, linked(t, 4, "hevc-open-gop.mp4", "gops-hevc.mp4", "vp9-odd.webm", "vp9-hidden.webm")); o.failed || reconfigured() != 0 {
		t.Errorf("%d reconfigurations\n%s", reconfigured(), o.log)
	}
}

// The host also waits in each map, and twice inside nvJPEG.
func TestFramesPassBetweenStagesWithoutAWait(t *testing.T) {
	const lookahead = 3
	checkNothingLives(t)
	events, streams := counting("cuEventSynchronize"), counting("cuStreamSynchronize")
	if o := runSampled(t, "gpu", "gops.mp4", "threads=1"); o.failed {
		t.Fatal(o.log)
	}
	// The decoder waits once for every few surfaces that it reuses. A few more go to making states and to closing.
	if got := events() + streams(); got < 300 || got > 300+300/lookahead+12 {
		t.Errorf("%d waits for 300 frames", got)
	}
}

func TestFramesFromTheCoresGoUpThroughPooledPinnedMemory(t *testing.T) {
	checkNothingLives(t)
	pinned, frees, launches := counting("cuMemAllocHost_v2"), counting("frees"), counting("cuLaunchKernel")
	pageable := counting("pageable planes")
	if o := run(t, "auto", 1, fixtures.Path("gops-mpeg2.ts")); o.failed {
		t.Fatal(o.log)
	}
	if launches() != 300 || pageable() != 0 || pinned() > 9+8 || frees() != 0 {
		t.Errorf("%d launches, %d copies from pageable memory, %d pinned allocations, %d frees", launches(), pageable(), pinned(), frees())
	}
	checkNothingLives(t)
}

func TestNoWaitSpinsACore(t *testing.T) {
	if Count("contexts that sleep") != 1 {
		t.Error("the context was started without CU_CTX_SCHED_BLOCKING_SYNC")
	}
}
