package plan

import (
	"math"

	"github.com/framepipe/framepipe/internal/frame"
)

// Size is a requested output size; zero leaves a field open. Width with Height is the size itself.
// Otherwise the picture is scaled until it meets the first of the sides given, MaxPixels and NoUpscale
// may make it smaller, and MultipleOf rounds the result.
type Size struct {
	Width, Height, ShortSide, LongSide int
	MaxPixels                          int
	NoUpscale                          bool
	// MultipleOf rounds down for Crop, up for Pad, and to the nearest for Stretch, but never past MaxPixels.
	MultipleOf int
	Fit        Fit
}

// KeepsAspect reports whether the output's aspect ratio is the input's, but for rounding to whole pixels.
func (s Size) KeepsAspect() bool { return s.MultipleOf <= 1 && (s.Width == 0 || s.Height == 0) }

// For returns the output's size and pixel aspect for an input. Any request
// gives square pixels; no request keeps the picture as it is stored.
func (s Size) For(in frame.Video) (width, height int, pixelAspect frame.Ratio) {
	if s == (Size{}) {
		return in.Width, in.Height, in.PixelAspect
	} else if s.Width > 0 && s.Height > 0 {
		return s.Width, s.Height, frame.Square
	}
	aspect := displayAspect(float64(in.Width), float64(in.Height), in.PixelAspect)
	own := float64(in.Height)
	exact := s.heightWithinSides(aspect)
	if math.IsInf(exact, 1) || s.NoUpscale && exact > own {
		exact = own
	}
	width, height = s.round(nearest(exact*aspect), nearest(own*aspect)), s.round(nearest(exact), in.Height)
	if s.MaxPixels > 0 && width*height > s.MaxPixels {
		exact = math.Sqrt(float64(s.MaxPixels) / aspect)
		width, height = min(width, s.roundDown(exact*aspect)), min(height, s.roundDown(exact))
		// A very thin picture's short side cannot shrink any more, so its long side must.
		width = min(width, s.roundDown(float64(s.MaxPixels/height)))
		height = min(height, s.roundDown(float64(s.MaxPixels/width)))
	}
	return width, height, frame.Square
}

// heightWithinSides is the greatest height at which no side is longer than asked, or infinity.
func (s Size) heightWithinSides(aspect float64) float64 {
	height := math.Inf(1)
	for _, side := range []struct {
		length    int
		perHeight float64
	}{{s.Width, aspect}, {s.Height, 1}, {s.ShortSide, min(1, aspect)}, {s.LongSide, max(1, aspect)}} {
		if side.length > 0 {
			height = min(height, float64(side.length)/side.perHeight)
		}
	}
	return height
}

// round applies MultipleOf to a side, of which the input has own pixels.
func (s Size) round(length, own int) int {
	step := max(1, s.MultipleOf)
	// A half goes to the even multiple, as it does in Python and so in the models' own preprocessing.
	closest := step * int(math.RoundToEven(float64(length)/float64(step)))
	switch {
	case s.Fit == Pad:
		return (length + step - 1) / step * step
	case s.Fit == Stretch && (closest <= own || !s.NoUpscale):
		return max(step, closest)
	}
	return s.roundDown(float64(length))
}

func (s Size) roundDown(length float64) int {
	step := max(1, s.MultipleOf)
	return max(1, int(length+1e-9)/step) * step
}
