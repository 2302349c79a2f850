//go:build cuda

package doubles

import (
	"fmt"
	"testing"

	"github.com/framepipe/framepipe/tests/fixtures"
	"github.com/framepipe/framepipe/tests/launch"
)

// playThroughNvdec plays a fixture of 320x240 into a new folder, and leaves nothing on the GPU.
func playThroughNvdec(t *testing.T, backend, filters string) (folder string, err error) {
	launch.NeedParsers(t)
	folder = t.TempDir()
	line := launch.Parse(t, fmt.Sprintf("filesrc location=%q ! qtdemux ! h264parse ! fpnvdec backend=%s ! queue ! %s ! fpframesink location=%q",
		fixtures.Path("h264.mp4"), backend, filters, folder+"/{frame}.raw"))
	err = line.Play()
	line.Stop()
	checkNothingLives(t)
	return folder, err
}

func TestNvdecsFramesReachColorconvWithoutADownload(t *testing.T) {
	downloaded, uploads := counting("bytes downloaded"), counting("pageable planes")
	folder, err := playThroughNvdec(t, "gpu", "fpcolorconv backend=gpu format=RGB width=32 height=24")
	fixtures.Check(t, err)
	if frames := len(fixtures.Files(t, folder)); frames != 60 || downloaded() != frames*32*24*3 || uploads() != 0 {
		t.Errorf("for %d small frames, %d bytes were downloaded and %d planes uploaded", frames, downloaded(), uploads())
	}
}

func TestNvdecLeavesTheGPUInMidStreamAndLosesNoFrame(t *testing.T) {
	const convert = "fpcolorconv backend=cpu format=RGB"
	want, err := playThroughNvdec(t, "cpu", convert)
	fixtures.Check(t, err)
	files := fixtures.Files(t, want)
	for _, failing := range []int{1, 7, 31, len(files)} {
		decodes := counting("cuvidDecodePicture")
		Fail("cuvidDecodePicture", failing)
		got, err := playThroughNvdec(t, "auto", convert)
		if written := len(fixtures.Files(t, got)); err != nil || written != len(files) || decodes() != failing {
			t.Fatalf("with decode %d failing, there were %d, and %d frames: %v", failing, decodes(), written, err)
		}
		fixtures.ExpectSameFiles(t, got, want, files...)
	}
	Fail("cuvidDecodePicture", 7)
	_, err = playThroughNvdec(t, "gpu", convert)
	fixtures.ExpectError(t, "backend=gpu", err, "backend is gpu, but")
}
