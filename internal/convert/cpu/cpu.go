// Package cpu runs conversion plans on the processor: with AVX2 if it has that, and otherwise in portable Go.
package cpu

import (
	"sync"

	"github.com/framepipe/framepipe/internal/convert/plan"
	"github.com/framepipe/framepipe/internal/frame"
)

// Program runs one plan. It is safe for concurrent use.
type Program struct {
	plan *plan.Plan
	// passes is built on first use, since a plan may only ever run on a GPU.
	passes func() func(in, out frame.Planes)
}

// New returns the plan's program.
func New(p *plan.Plan) *Program {
	return &Program{p, sync.OnceValue(func() func(in, out frame.Planes) { return compile(p, fastest) })}
}

// SIMD names the instruction set in use.
func SIMD() string { return fastest.name }

func compile(p *plan.Plan, code *dsp) func(in, out frame.Planes) {
	if p.Deep != nil {
		return newDeepProgram(p, &code.deep).run
	}
	return newStripProgram(p, code).run
}

// Run borrows a picture, and returns the converted one in host memory.
func (p *Program) Run(in *frame.Picture) (*frame.Picture, error) {
	if p.plan.Floats == nil {
		return p.runPasses(in)
	}
	out, err := frame.NewPackedPicture(p.plan.Floats.Stored())
	if err != nil {
		return nil, err
	} else if err := p.RunInto(in, out.Planes); err != nil {
		out.Release()
		return nil, err
	}
	return out, nil
}

// RunInto borrows a picture, and writes the converted one to host planes.
func (p *Program) RunInto(in *frame.Picture, to frame.Planes) error {
	prepare := p.onHost
	if p.plan.Floats != nil {
		prepare = p.runPasses
	}
	in, err := prepare(in)
	if err != nil {
		return err
	}
	defer in.Release()
	switch {
	case p.plan.Floats != nil:
		lookUpFloats(p.plan.Floats, in, &frame.Picture{Shape: p.plan.Floats.Stored(), Planes: to})
	case p.plan.Identity:
		return in.CopyTo(to)
	default:
		p.passes()(in.Planes, to)
	}
	return nil
}

// onHost returns a new reference to the picture as the passes take it.
func (p *Program) onHost(in *frame.Picture) (*frame.Picture, error) {
	in, err := p.Flatten(in)
	if err != nil {
		return nil, err
	}
	defer in.Release()
	return in.Host()
}

func (p *Program) runPasses(in *frame.Picture) (*frame.Picture, error) {
	host, err := p.onHost(in)
	if err != nil || p.plan.Identity {
		return host, err
	}
	defer host.Release()
	newPicture := frame.NewPicture
	if p.plan.Deep != nil {
		newPicture = frame.NewPackedPicture
	}
	out, err := newPicture(p.plan.Out.Shape)
	if err != nil {
		return nil, err
	}
	p.passes()(host.Planes, out.Planes)
	return out, nil
}

func lookUpFloats(t *plan.FloatTable, in, out *frame.Picture) {
	row, step := lookUpRow[uint32], t.Format.Components[0].Step
	if t.DType == frame.Float16 {
		row = lookUpRow[uint16]
	}
	for plane := range t.Format.Planes() {
		for y := range t.Height {
			row(out.Row(plane, y), in.Row(plane, y), t.Bits[plane:][:step])
		}
	}
}

// lookUpRow takes a table for each of the row's channels, which are one or three.
func lookUpRow[Bits uint16 | uint32](row, samples []byte, tables [][256]uint32) {
	values := samplesOf[Bits](row)[:len(samples)]
	if len(tables) == 1 {
		for i, sample := range samples {
			values[i] = Bits(tables[0][sample])
		}
		return
	}
	first, second, third := &tables[0], &tables[1], &tables[2]
	for i := 2; i < len(samples); i += 3 {
		values[i-2], values[i-1], values[i] = Bits(first[samples[i-2]]), Bits(second[samples[i-1]]), Bits(third[samples[i]])
	}
}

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
