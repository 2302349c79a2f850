package convert

// #include "deep.h"
import "C"

import (
	"slices"
	"unsafe"

	"github.com/framepipe/framepipe/internal/frame"
)

// deepCode is one implementation of the steps of a deep plan, which go one row at a time.
// Rows of floats and of values have rowSlack.
type deepCode struct {
	// down filters the first samples of a plane's rows, one row for each weight.
	down func(sums []int32, from frame.Plane, weights []int16, d *deep)
	// across prepares a filter over every step-th sum, of which the first is for the source sample first.
	across func(f *filter, first, step int) func(to []C.float, sums []int32)
	// tone makes R, G and B of the rows, in place. Those that gray lacks have coefficients of zero.
	tone func(rows *deepRows, d *deep)
	// mix gives the bits of a target's values.
	mix func(to []uint32, rows *deepRows, t *C.DeepTarget, d *deep)
}

type deepRows [3][]C.float

// deepProgram runs a deep plan, by the rows of the picture as it is stored.
type deepProgram struct {
	*plan
	*pass
	code    *deepCode
	sources []deepSource
}

// deepSource is the count samples of a plane's rows, from at on, that a source's filters need.
type deepSource struct {
	at, count int
	across    func(to []C.float, sums []int32)
}

func newDeepProgram(p *plan, code *deepCode) *deepProgram {
	program := &deepProgram{plan: p, pass: &p.passes[0], code: code}
	for i := range program.pass.sources {
		s := &program.pass.sources[i]
		first, end := s.across.reach()
		program.sources = append(program.sources, deepSource{first*s.Step + s.Offset, (end-first-1)*s.Step + 1, code.across(&s.across, first, s.Step)})
	}
	return program
}

func (p *deepProgram) run(in, out frame.Planes) {
	p.fillBorder(out)
	lead, widest := &p.pass.sources[0], 0
	for _, s := range p.sources {
		widest = max(widest, s.count)
	}
	count := len(lead.across.starts)
	sums, values := make([]int32, widest), make([]uint32, count, count+rowSlack)
	var rows deepRows
	for i := range rows {
		rows[i] = make([]C.float, count, count+rowSlack)
	}
	for y := range lead.down.starts {
		for i, read := range p.sources {
			s := &p.pass.sources[i]
			from := in[s.Plane]
			from.Data = from.Data[int(s.down.starts[y])*from.Stride+read.at*p.In.Format.SampleSize():]
			p.code.down(sums[:read.count], from, s.down.weightsOf(y), p.deep)
			read.across(rows[i], sums)
		}
		if p.deep.curves != nil {
			p.code.tone(&rows, p.deep)
		}
		for i := range p.targets {
			p.code.mix(values, &rows, &p.deep.targets[i], p.deep)
			if corner := p.covered.Min; p.transposes() {
				p.store(out, i, corner.X+y, corner.Y, true, values)
			} else {
				p.store(out, i, corner.X, corner.Y+y, false, values)
			}
		}
	}
}

// store writes a target's values from x, y on, along a row or down a column.
func (p *deepProgram) store(out frame.Planes, target, x, y int, down bool, values []uint32) {
	c, size := p.targets[target].Component, p.Out.Format.SampleSize()
	to, step := out[c.Plane].Data[y*out[c.Plane].Stride+(x*c.Step+c.Offset)*size:], c.Step
	if down {
		step = out[c.Plane].Stride / size
	}
	if size == 2 {
		scatter(samplesOf[uint16](to), step, values)
	} else {
		scatter(samplesOf[uint32](to), step, values)
	}
}

func scatter[Bits uint16 | uint32](to []Bits, step int, values []uint32) {
	for i, value := range values {
		to[i*step] = Bits(value)
	}
}

// samplesOf sees bytes as the samples that they hold.
func samplesOf[Sample uint8 | uint16 | uint32](data []byte) []Sample {
	return unsafe.Slice((*Sample)(unsafe.Pointer(&data[0])), uintptr(len(data))/unsafe.Sizeof(Sample(0)))
}

// fillBorder blackens the whole of a picture that has a border.
func (p *deepProgram) fillBorder(out frame.Planes) {
	if p.covered.Dx() == p.width && p.covered.Dy() == p.height {
		return
	}
	for i := range p.targets {
		t := &p.deep.targets[i]
		black := slices.Repeat([]uint32{p.deep.bits(t, t.black)}, p.width)
		for y := range p.height {
			p.store(out, i, 0, y, false, black)
		}
	}
}
