package plan

import (
	"cmp"
	"image"
	"math"

	"github.com/framepipe/framepipe/internal/frame"
)

// Fit says how a picture fills an output of another aspect ratio.
type Fit int

// The fits.
const (
	Crop Fit = iota
	Pad
	Stretch
)

// nearest rounds a length to at least one pixel. The nudge keeps an exact half
// from falling either way with the rounding of the aspect ratio.
func nearest(length float64) int { return max(1, int(math.Round(length+1e-9))) }

func displayAspect(width, height float64, pixel frame.Ratio) float64 {
	if pixel.Known() {
		return width / height * pixel.Float()
	}
	return width / height
}

// Region is a part of a picture, in pixels.
type Region struct{ X, Y, Width, Height float64 }

// RegionOf scales a rectangle of a picture of one shape to a picture of another.
func RegionOf(r image.Rectangle, of, in frame.Shape) Region {
	across := func(x int) float64 { return float64(x*in.Width) / float64(of.Width) }
	down := func(y int) float64 { return float64(y*in.Height) / float64(of.Height) }
	return Region{across(r.Min.X), down(r.Min.Y), across(r.Dx()), down(r.Dy())}
}

// Size is the region's size in whole pixels.
func (r Region) Size() (width, height int) { return nearest(r.Width), nearest(r.Height) }

// span maps a stretch of one axis of the turned source onto a stretch of the
// output's, both in luma pixels.
type span struct {
	from, length float64
	to, count    int
	// low and high bound the source pixels that a filter may read.
	low, high int
}

func newSpan(from, length float64, in, out int) span {
	return span{from, length, 0, out, int(from), min(in, int(math.Ceil(from+length-1e-9)))}
}

func (s span) scale() float64 { return s.length / float64(s.count) }

type placement struct{ across, down span }

func (p placement) whole(s Spec) bool {
	s.Region = Region{}
	return p == s.stretched()
}

func (s Spec) stretched() placement {
	in := s.In.Turned(s.Turn)
	r := cmp.Or(s.Region, Region{Width: float64(in.Width), Height: float64(in.Height)})
	return placement{newSpan(r.X, r.Width, in.Width, s.Out.Width), newSpan(r.Y, r.Height, in.Height, s.Out.Height)}
}

// covered is the part of a component's grid that the picture reaches.
func (p placement) covered(c frame.Component) image.Rectangle {
	return image.Rect(p.across.to>>c.ShiftX, p.down.to>>c.ShiftY,
		frame.ShiftUp(p.across.to+p.across.count, c.ShiftX), frame.ShiftUp(p.down.to+p.down.count, c.ShiftY))
}

func (s Spec) place() placement {
	p := s.stretched()
	if s.Inner != (image.Point{}) {
		p.across.pad(s.Inner.X)
		p.down.pad(s.Inner.Y)
		return p
	}
	wider := displayAspect(p.across.length, p.down.length, s.In.Turned(s.Turn).PixelAspect) /
		displayAspect(float64(s.Out.Width), float64(s.Out.Height), s.Out.PixelAspect)
	fittedWidth, fittedHeight := nearest(float64(s.Out.Width)*wider), nearest(float64(s.Out.Height)/wider)
	switch {
	case s.Fit == Stretch || fittedWidth == s.Out.Width || fittedHeight == s.Out.Height:
	case s.Fit == Crop && wider > 1:
		p.across.crop(1 / wider)
	case s.Fit == Crop:
		p.down.crop(wider)
	case wider > 1:
		p.down.pad(fittedHeight)
	default:
		p.across.pad(fittedWidth)
	}
	if s.NoUpscale {
		return s.notEnlarged(p)
	}
	return p
}

// notEnlarged gives a placement that enlarges the picture its own size instead.
func (s Spec) notEnlarged(p placement) placement {
	widening := displayAspect(1, 1, s.In.Turned(s.Turn).PixelAspect) / displayAspect(1, 1, s.Out.PixelAspect)
	if p.across.count <= nearest(p.across.length*widening) && p.down.count <= nearest(p.down.length) {
		return p
	}
	p = s.stretched()
	p.across.keepSize(p.across.length*widening, s.Fit)
	p.down.keepSize(p.down.length, s.Fit)
	return p
}

// keepSize centres a source that is as long as own pixels of the output. What is too long is cropped, or with Stretch squeezed.
func (s *span) keepSize(own float64, fit Fit) {
	if nearest(own) <= s.count {
		s.pad(nearest(own))
	} else if fit != Stretch {
		s.crop(float64(s.count) / own)
	}
}

// crop keeps a centred share of the source.
func (s *span) crop(share float64) {
	kept := s.length * share
	s.from, s.length = s.from+(s.length-kept)/2, kept
	if math.Abs(kept-float64(s.count)) < 1e-6 {
		// Nothing is scaled, so a start between two pixels would only blur.
		s.from, s.length = math.Floor(s.from+1e-6), float64(s.count)
	}
}

// pad centres the source on count pixels of the output.
func (s *span) pad(count int) { s.to, s.count = (s.count-count)/2, count }
