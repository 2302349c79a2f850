package bitstream

import (
	"image"
	"testing"

	"github.com/framepipe/framepipe/internal/frame"
)

func TestMarginsKeepToChromaSamplesAndLeaveAPicture(t *testing.T) {
	for _, c := range []struct {
		format  *frame.Format
		margins Margins
		want    image.Rectangle
	}{
		{frame.NV12, Margins{Top: 3, Bottom: 4, Left: 5, Right: 6}, image.Rect(4, 2, 57, 43)},
		{frame.RGB, Margins{Top: 3, Bottom: 4, Left: 5, Right: 6}, image.Rect(5, 3, 58, 44)},
		{frame.I420, Margins{Top: 2, Left: 32, Right: 32}, image.Rect(0, 0, 64, 48)},
	} {
		if got := c.margins.Within(frame.Shape{Format: c.format, Width: 64, Height: 48}); got != c.want {
			t.Errorf("%+v leave %v", c, got)
		}
	}
}
