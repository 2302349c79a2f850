package convert

import (
	"math"

	"github.com/framepipe/framepipe/internal/frame"
)

func (s Spec) hasBackground() bool { return s.Background.A == math.MaxUint8 }

// backgroundSample is the background as a component of the source.
func (s Spec) backgroundSample(component int) uint16 {
	row, depth := outputMap(s.In)[component], s.In.Format.Depth
	level := row[3] + (row[0]*float64(s.Background.R)+row[1]*float64(s.Background.G)+row[2]*float64(s.Background.B))/255
	return uint16(min(math.Round(math.Ldexp(level, depth-8)), float64(int(1)<<depth-1)))
}

// Flatten returns a new reference to a picture, laid on the background if it has an Alpha.
// A Converter does so itself.
func Flatten(s Spec, in *frame.Picture) (*frame.Picture, error) {
	return s.flattenIf(in.Alpha != nil, in)
}

// flatten sees to all the alpha that the plan's matte does not. None comes from a GPU, so this serves both back ends.
func (p *plan) flatten(in *frame.Picture) (*frame.Picture, error) {
	return p.flattenIf(in.Alpha != nil || in.Format.Alpha && p.matte == nil, in)
}

func (s Spec) flattenIf(hasAlpha bool, in *frame.Picture) (*frame.Picture, error) {
	switch {
	case !hasAlpha || !s.hasBackground():
		return in.Retain(), nil
	case in.Format.Depth == 8:
		return flatten[uint8](s, in)
	default:
		return flatten[uint16](s, in)
	}
}

// opacity reads a picture's alpha, from its pixels or from the plane beside them.
type opacity[Sample uint8 | uint16] struct {
	frame.Alpha
	offset, step  int
	width, height int
}

func (o *opacity[Sample]) row(y int) []Sample {
	return samplesOf[Sample](o.Data[min(y, o.height-1)*o.Stride:])[o.offset:]
}

func (o *opacity[Sample]) hidesAll() bool {
	for y := range o.height {
		row := o.row(y)
		for x := range o.width {
			if int(row[x*o.step]) < o.Opaque {
				return false
			}
		}
	}
	return true
}

// sum adds up the pixels of each sample in a component's row, repeating the picture's edge.
func (o *opacity[Sample]) sum(sums []uint64, c frame.Component, y int) {
	clear(sums)
	opaque, shift, last, step := Sample(o.Opaque), uint(c.ShiftX)&3, o.width-1, o.step
	for line := range 1 << c.ShiftY {
		row := o.row(y<<c.ShiftY + line)
		for x := range len(sums) << shift {
			sums[x>>shift] += uint64(min(row[min(x, last)*step], opaque))
		}
	}
}

func flatten[Sample uint8 | uint16](spec Spec, in *frame.Picture) (*frame.Picture, error) {
	in, err := in.Host()
	if err != nil {
		return nil, err
	}
	o := opacity[Sample]{frame.Alpha{Plane: in.Planes[0], Opaque: 1<<in.Format.Depth - 1}, frame.AlphaComponent, in.Format.Components[0].Step, in.Width, in.Height}
	if in.Alpha != nil {
		o.Alpha, o.offset, o.step = *in.Alpha, 0, 1
	}
	if o.hidesAll() {
		return in, nil
	}
	defer in.Release()
	out, err := frame.NewPicture(in.Shape)
	if err != nil {
		return nil, err
	}
	for i, c := range in.Format.Components {
		width, height := in.ComponentSize(i)
		alphas, whole, behind := make([]uint64, width), uint64(o.Opaque)<<(c.ShiftX+c.ShiftY), uint64(spec.backgroundSample(i))
		for y := range height {
			o.sum(alphas, c, y)
			to, from := samplesOf[Sample](out.Row(c.Plane, y))[c.Offset:], samplesOf[Sample](in.Row(c.Plane, y))[c.Offset:]
			for x, alpha := range alphas {
				switch at := x * c.Step; alpha {
				case whole:
					to[at] = from[at]
				case 0:
					to[at] = Sample(behind)
				default:
					to[at] = Sample((uint64(from[at])*alpha + behind*(whole-alpha) + whole/2) / whole)
				}
			}
		}
	}
	return out, nil
}
