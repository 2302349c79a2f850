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
	out, err := p.runPasses(in)
	if err != nil || p.plan.Floats == nil {
		return out, err
	}
	defer out.Release()
	return lookUpFloats(p.plan.Floats, out)
}

func (p *Program) runPasses(in *frame.Picture) (*frame.Picture, error) {
	in, err := p.Flatten(in)
	if err != nil {
		return nil, err
	}
	defer in.Release()
	host, err := in.Host()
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

func lookUpFloats(t *plan.FloatTable, in *frame.Picture) (*frame.Picture, error) {
	out, err := frame.NewPackedPicture(t.Stored())
	if err != nil {
		return nil, err
	}
	row, step := lookUpRow[uint32], t.Format.Components[0].Step
	if t.DType == frame.Float16 {
		row = lookUpRow[uint16]
	}
	for plane := range t.Format.Planes() {
		for y := range t.Height {
			row(out.Row(plane, y), in.Row(plane, y), t.Bits[plane:][:step])
		}
	}
	return out, nil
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
