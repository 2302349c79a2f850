package live

import (
	"slices"
	"testing"

	"github.com/framepipe/framepipe/tests/fixtures"
)

// The test card never changes, so only an edit or a restart begins a shot.
func TestShotsAreNumberedOnAndHeldFramesComeOut(t *testing.T) {
	t.Parallel()
	config := func(selector string) string {
		return stages("", testCard, "caps: video/x-raw,width=64,height=48,framerate=100/1", selector, "nvjpegenc", `framesink: {location: "out/{shot}/{frame}.jpg"}`)
	}
	r := start(t, config("frameselect"))
	r.awaitFrames("out/0", 1)
	r.save(config("frameselect: {name: renamed, drop: black}"), applied)
	r.awaitFrames("out/1", 1)
	r.stop()
	if first, second := r.frames("out/0"), r.frames("out/1"); second[0] != len(first) {
		t.Errorf("frames were lost at the edit: %v, then %v", first, second)
	}

	fixtures.Write(t, []byte(config("frameselect: {per: shot}")), r.File("config.yaml"))
	again := startIn(t, r.Dir, "config.yaml")
	again.awaitFrames("out/2", 1)
	again.stop("not picked")
	if shots := r.frames("out"); !slices.Equal(shots, []int{0, 1, 2}) || len(r.frames("out/2")) != 1 {
		t.Errorf("wrote %v", fixtures.Files(t, r.File("out")))
	}
}
