package plan

import (
	"image"
	"math"

	"github.com/framepipe/framepipe/internal/frame"
)

// Moves reports whether any pixel leaves its place.
func (s Spec) Moves() bool {
	return s.Turn != frame.Upright || s.In.Width != s.Out.Width || s.In.Height != s.Out.Height || !s.place().whole(s)
}

// Place returns the output's pixels that show a box of the input as it is stored, unless none do.
func (s Spec) Place(box image.Rectangle) (_ image.Rectangle, visible bool) {
	left, right, top, bottom := box.Min.X, box.Max.X, box.Min.Y, box.Max.Y
	if s.Transposes() {
		left, right, top, bottom = top, bottom, left, right
	}
	turned, placed := s.In.Turned(s.Turn), s.place()
	if s.Turn&frame.MirrorX != 0 {
		left, right = turned.Width-right, turned.Width-left
	}
	if s.Turn&frame.MirrorY != 0 {
		top, bottom = turned.Height-bottom, turned.Height-top
	}
	left, right, across := placed.across.place(left, right)
	top, bottom, down := placed.down.place(top, bottom)
	return image.Rect(left, top, right, bottom), across && down
}

// place maps a stretch of the source to the output's pixels that it touches. One of no length is a point, and stays so.
func (s span) place(low, high int) (first, end int, visible bool) {
	const slack = 1e-6 // keeps an edge that falls between two pixels from taking both
	from, to := (float64(low)-s.from)/s.scale(), (float64(high)-s.from)/s.scale()
	first, end = int(math.Floor(from+slack)), int(math.Ceil(to-slack))
	if low == high {
		return s.to + first, s.to + first, first >= 0 && first <= s.count
	}
	first, end = max(first, 0), min(end, s.count)
	return s.to + first, s.to + end, first < end
}

// Affine takes the points of the input as it is stored to the output.
func (s Spec) Affine() frame.Affine {
	placed := s.place()
	var a frame.Affine
	a.XX, a.X = placed.across.line()
	a.YY, a.Y = placed.down.line()
	return a.After(s.Turn.Affine(s.In.Turned(s.Turn).Shape))
}

func (s span) line() (slope, offset float64) { return 1 / s.scale(), float64(s.to) - s.from/s.scale() }
