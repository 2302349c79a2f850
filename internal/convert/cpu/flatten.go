package cpu

import (
	"github.com/framepipe/framepipe/internal/convert/plan"
	"github.com/framepipe/framepipe/internal/frame"
)

// Flatten returns a new reference to the picture, blended with the background if it has alpha that the
// plan's matte does not handle. Pictures with alpha are always in host memory, so the GPU path uses this too.
func (p *Program) Flatten(in *frame.Picture) (*frame.Picture, error) {
	switch hasAlpha := in.Alpha != nil || in.Format.Alpha && p.plan.Matte == nil; {
	case !hasAlpha || !p.plan.HasBackground():
		return in.Retain(), nil
	case in.Format.Depth == 8:
		return flatten[uint8](p.plan.Spec, in)
	default:
		return flatten[uint16](p.plan.Spec, in)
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

func (o *opacity[Sample]) isOpaque() bool {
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

// sum adds up the alpha of the pixels under each sample in a component's row, repeating the picture's edge.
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

func flatten[Sample uint8 | uint16](spec plan.Spec, in *frame.Picture) (*frame.Picture, error) {
	in, err := in.Host()
	if err != nil {
		return nil, err
	}
	o := opacity[Sample]{frame.Alpha{Plane: in.Planes[0], Opaque: 1<<in.Format.Depth - 1}, frame.AlphaComponent, in.Format.Components[0].Step, in.Width, in.Height}
	if in.Alpha != nil {
		o.Alpha, o.offset, o.step = *in.Alpha, 0, 1
	}
	if o.isOpaque() {
		return in, nil
	}
	defer in.Release()
	out, err := frame.NewPicture(in.Shape)
	if err != nil {
		return nil, err
	}
	for i, c := range in.Format.Components {
		width, height := in.ComponentSize(i)
		alphas, whole, behind := make([]uint64, width), uint64(o.Opaque)<<(c.ShiftX+c.ShiftY), uint64(spec.BackgroundSample(i))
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
