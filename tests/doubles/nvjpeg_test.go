//go:build cuda

package doubles

import (
	"fmt"
	"sync"
	"testing"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/cuda"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/jpeg"
	"github.com/framepipe/framepipe/tests/fixtures"
)

// Eight states for the larger pictures would need twice this card's memory, which aborts.
func TestNvjpegStatesKeepToTheirShareOfTheCard(t *testing.T) {
	if !inOwnProcess(t, "DOUBLE_CARD_MB=2000") {
		return
	}
	// The self-tests have left a state for decoding, which has a share of its own.
	fixtures.Must(cuda.Open(0)).Drain()
	for _, side := range []int{4096, 2000, 64} {
		picture, err := frame.NewPicture(frame.Shape{Format: frame.Gray8, Width: side, Height: side})
		if err != nil {
			t.Fatal(err)
		}
		var encodes sync.WaitGroup
		for range 8 {
			encodes.Go(func() {
				if err := jpeg.Encode(backend.NewStage(backend.Request{Choice: backend.GPU}, nil), picture, 90, func([]byte) {}); err != nil {
					t.Error(err)
				}
			})
		}
		encodes.Wait()
		picture.Release()
		if kept := Count("scratch bytes"); kept > 2000e6/8 || side == 64 && kept == 0 {
			t.Errorf("after pictures of %d pixels a side, the states keep %d MB", side, kept/1e6)
		}
	}
}

func TestJPEGBecomesPackedPixelsWithoutLeavingTheGPU(t *testing.T) {
	const frames, width, height = 5, 161, 121
	for _, format := range []string{"RGB", "BGR"} {
		for sink, downloads := range map[string]int{"fakesink": 0, toArray: frames * width * height * 3} {
			decodes, launches, downloaded, copies := counting("nvjpegDecode"), counting("cuLaunchKernel"), counting("bytes downloaded"), counting("cuMemcpy2DAsync_v2")
			stages := fmt.Sprintf("{nvdecsrc: {backend: BACKEND}}, {colorconv: {backend: BACKEND, format: %s, width: %d, height: %d}}, %s", format, width, height, sink)
			o := onFixtures("", stages, nil, "mjpeg.avi").run(t, "gpu")
			if o.failed || decodes() != frames || launches() != frames || downloaded() != downloads || copies() != min(downloads, frames) {
				t.Errorf("%s to %s: %d decodes, %d launches, %d copies, %d bytes downloaded\n%s", format, sink, decodes(), launches(), copies(), downloaded(), o.log)
			}
		}
	}
	checkNothingLives(t)
}

func TestJPEGNeedsNoNVDECAndASoundDecoder(t *testing.T) {
	video := fixtures.Path("mjpeg.avi")
	result, _ := fixtures.Decode(t, []string{without(t, "libnvcuvid.so.1")}, video, "--backend", "gpu")
	result.Expect(t, 0, "5 frames", "nvdecsrc gpu")
	fixtures.Pipeline(t, nil, "probe", video, "--backend", "gpu").Expect(t, 0, "nvjpeg (gpu)")

	wrong := []string{"DOUBLE_WRONG=decoding"}
	result, _ = fixtures.Decode(t, wrong, video, "--backend", "gpu")
	result.Expect(t, 1, "nvJPEG's decoder failed its self-test")
	fixtures.Pipeline(t, wrong, "doctor").Expect(t, 1, "FAILED nvJPEG decoding", "ok nvJPEG its picture")
	result, _ = fixtures.Decode(t, wrong, video)
	result.Expect(t, 0, "nvdecsrc cpu 1 input: only backend gpu decodes JPEG", "nvjpegenc gpu")
}
