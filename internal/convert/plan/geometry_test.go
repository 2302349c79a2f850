package plan

import (
	"testing"

	"github.com/framepipe/framepipe/internal/frame"
)

func rgb(width, height int) frame.Video {
	shape := frame.Shape{Format: frame.RGB, Width: width, Height: height}
	return frame.Video{Shape: shape, Color: frame.Untagged.Resolve(shape), PixelAspect: frame.Square}
}

func TestOneSideKeepsTheWholePicture(t *testing.T) {
	for width := 1; width < 400; width += 7 {
		for side := 1; side < 300; side += 13 {
			in := rgb(width, 101)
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
	p := New(Spec{In: rgb(101, 40), Out: rgb(40, 40)}, Values{})
	if across := p.Passes[0].Sources[0].Across; !across.Copies() || across.Starts[0] != 30 {
		t.Errorf("%d taps from %d", across.Taps, across.Starts[0])
	}
}
