package live

import (
	"fmt"
	"image"
	"os"
	"testing"

	"github.com/framepipe/framepipe/tests/fixtures"
)

func TestALiveFrameKeepsItsOwnSize(t *testing.T) {
	t.Parallel()
	r := start(t, stages(fixtures.Path("h264-size-change.h264"), looped, "colorconv", "nvjpegenc", writes("a")))
	sizes := map[image.Point]bool{}
	r.Await("frames of both sizes", func() bool {
		if frames := r.frames("a"); len(frames) > 0 {
			sizes[r.picture("a", fmt.Sprint(frames[len(frames)-1], ".jpg")).Bounds().Size()] = true
		}
		return sizes[image.Pt(320, 240)] && sizes[image.Pt(160, 120)]
	})
	r.stop()
}

func TestAnEditDoesNotChangeTheShapeOfARawStream(t *testing.T) {
	t.Parallel()
	file, folder := clip(t), t.TempDir()
	config := func(width int) string {
		return stages(file, looped, fmt.Sprintf("colorconv: {format: GRAY8, width: %d, height: 101}", width), `framesink: {location: "-"}`)
	}
	fixtures.Write(t, []byte(config(103)), folder, "config.yaml")
	command := fixtures.Command(t, nil, "sh", "-c", `exec "$0" run config.yaml --backend "$1" >frames`, fixtures.Root("bin", "pipeline"), fixtures.Backend)
	r := &running{fixtures.Start(t, fixtures.In(folder, command))}
	size := func() int64 {
		if info, err := os.Stat(r.File("frames")); err == nil {
			return info.Size()
		}
		return 0
	}
	r.Await("a frame", func() bool { return size() > 0 })
	r.save(config(50), applied)
	r.AwaitLog("the frames change from 103x101 GRAY8 to 50x101 GRAY8")
	before := size()
	r.Await("further frames", func() bool { return size() > before })
	r.stop()
	if size()%(103*101) != 0 {
		t.Errorf("%d bytes are not whole frames of 103x101", size())
	}
}
