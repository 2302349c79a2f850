package convert

import "math"

// Filter says how a picture is resized.
type Filter int

// The filters, which are Pillow's of the same names.
const (
	Bilinear Filter = iota
	Bicubic
	Nearest
)

// grid says where a component's samples lie on one axis, in luma pixels.
type grid struct{ first, spacing float64 }

func newGrid(shift int, cosited bool) grid {
	spacing := float64(int(1) << shift)
	if cosited {
		return grid{0.5, spacing}
	}
	return grid{spacing / 2, spacing}
}

func (g grid) position(sample int) float64    { return g.first + float64(sample)*g.spacing }
func (g grid) index(position float64) float64 { return (position - g.first) / g.spacing }

// axis is one direction of the upright picture, for one component of the source
// and one of the output.
type axis struct {
	span
	source      grid
	sourceCount int
	// mirrored says that source samples are counted from their stored end.
	mirrored bool
	target   grid
	// toSubsampled says that the output format has subsampled chroma.
	toSubsampled bool
	// first and end bound the output samples to make.
	first, end int
}

// mirror reverses a source of that many luma pixels. Chroma that sat on the left
// of its pixels now sits on the right.
func (a *axis) mirror(length int) {
	a.source.first, a.mirrored = float64(length)-a.source.position(a.sourceCount-1), true
}

// windows returns what each output sample is made of.
//
// A filter is defined on whole pixels, so it stands between the interpolation of the
// source's chroma and the subsampling of the output's, all folded into one window.
// Where nothing is resized, or bilinear gives subsampled chroma, one triangle goes
// straight from grid to grid, which is quicker and sharper.
func (a axis) windows(kind Filter) []window {
	low := max(0, int(math.Floor(a.source.index(float64(a.low)+0.5))))
	high := min(a.sourceCount, int(math.Ceil(a.source.index(float64(a.high)-0.5)))+1)
	scale, windows := a.scale(), make([]window, a.end-a.first)
	if kind == Bilinear && a.toSubsampled || scale == 1 && a.from == math.Floor(a.from) {
		radius := max(1, scale*a.target.spacing/a.source.spacing)
		for i := range windows {
			position := a.from + (a.target.position(a.first+i)-float64(a.to))*scale
			windows[i] = triangle(a.source.index(position), radius, low, high)
		}
		return windows
	}
	pixels := a.pixelWindows(kind)
	for i := range windows {
		windows[i] = triangle(a.target.position(a.first+i)-float64(a.to)-0.5, a.target.spacing, 0, a.count).
			through(func(pixel int) window { return pixels[pixel] })
		if a.source.spacing > 1 {
			windows[i] = windows[i].through(func(pixel int) window {
				return triangle(a.source.index(float64(pixel)+0.5), 1, low, high)
			})
		}
	}
	return windows
}

// pixelWindows makes each output pixel of source pixels.
func (s span) pixelWindows(kind Filter) []window {
	scale, windows := s.scale(), make([]window, s.count)
	// Summed step by step as in Pillow, so that a tie falls on the same pixel.
	centre := s.from - float64(s.low) + scale/2
	for i := range windows {
		switch index := float64(s.low) + centre - 0.5; kind {
		case Bilinear:
			windows[i] = triangle(index, max(1, scale), s.low, s.high)
		case Bicubic:
			windows[i] = cubic(index, max(1, scale), s.low, s.high)
		case Nearest:
			windows[i] = window{min(s.low+int(centre), s.high-1), []float64{1}}
		}
		centre += scale
	}
	return windows
}
