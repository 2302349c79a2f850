//go:build cuda

package doubles

import (
	"testing"

	"github.com/framepipe/framepipe/tests/fixtures"
	"github.com/framepipe/framepipe/tests/launch"
)

func TestFrameselectDownloadsOnlyItsSmallCopies(t *testing.T) {
	const frames, smallCopy = 3, 320 * 176 * 3 / 2
	downloaded, uploads, folder := counting("bytes downloaded"), counting("pageable planes"), t.TempDir()
	line := launch.Parse(t, "fpnvdecsrc backend=gpu frames=0-2 location="+fixtures.Path("h264-1080p.mp4")+
		" ! fpframeselect per=1s pick=sharpest ! fpcolorconv backend=gpu width=64 ! fpnvjpegenc backend=gpu ! fpframesink location="+folder+"/{frame}.jpg")
	fixtures.Check(t, line.Play())
	line.Stop()
	checkNothingLives(t)
	if files := fixtures.Files(t, folder); len(files) != 1 || downloaded() != frames*smallCopy || uploads() != 0 {
		t.Errorf("for %v, %d bytes were downloaded and %d planes uploaded", files, downloaded(), uploads())
	}
}
