package convert

import (
	"testing"

	"github.com/framepipe/framepipe/internal/frame"
)

func TestOneSideKeepsTheWholePicture(t *testing.T) {
	for width := 1; width < 400; width += 7 {
		for side := 1; side < 300; side += 13 {
			in := video(frame.RGB, width, 101, frame.Untagged)
			for _, size := range []Size{{Width: side}, {Height: side}, {ShortSide: side}} {
				out := in
				out.Width, out.Height, out.PixelAspect = size.For(in)
				if spec := (Spec{In: in, Out: out}); !spec.place().whole(spec) {
					t.Fatalf("%s at %+v is cropped to %+v", in.Shape, size, spec.place())
				}
			}
		}
	}
}

func TestCropWithoutScalingCopiesPixels(t *testing.T) {
	p := newPlan(Spec{In: video(frame.RGB, 101, 40, frame.Untagged), Out: video(frame.RGB, 40, 40, frame.Untagged)})
	if across := p.passes[0].sources[0].across; !across.copies() || across.starts[0] != 30 {
		t.Errorf("%d taps from %d", across.taps, across.starts[0])
	}
}
