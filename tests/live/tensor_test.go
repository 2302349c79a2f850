package live

import (
	"fmt"
	"testing"

	"github.com/framepipe/framepipe/tests/fixtures"
)

func TestEditsOfFloatOutput(t *testing.T) {
	t.Parallel()
	file, folders := clip(t), []string{"a", "b", "c", "d"}
	converting := func(settings string) string {
		return "colorconv: {format: RGB, width: 15, height: 9, " + settings + "}"
	}
	raw := func(folder string) string { return `framesink: {location: "` + folder + `/{frame}.raw"}` }
	r := start(t, stages(file, looped, converting("dtype: float32"), raw("a")))
	r.awaitFrames("a", 2)
	r.save(stages(file, looped, converting("dtype: float32"), "nvjpegenc", writes("x")), refused, "floats come last")
	for i, settings := range []string{"dtype: uint8", "dtype: float16", "dtype: float16, mean: [0.1, 0.2, 0.3]"} {
		r.save(stages(file, looped, converting(settings), raw(folders[i+1])), applied)
		r.awaitFrames(folders[i+1], 2)
	}
	r.stop("in 1 connection", fmt.Sprintf("colorconv %s 1 input", fixtures.Backend))
	r.expectOnceEach(folders...)
	for i, valueSize := range []int{4, 1, 2, 2} {
		for _, number := range r.frames(folders[i]) {
			if size := len(fixtures.Read(t, r.File(folders[i], fmt.Sprint(number, ".raw")))); size != 15*9*3*valueSize {
				t.Errorf("frame %d in %s has %d bytes", number, folders[i], size)
			}
		}
	}
}
