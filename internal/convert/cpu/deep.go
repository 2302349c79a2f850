package cpu

// #include "../plan/deep.h"
import "C"

import (
	"slices"
	"unsafe"

	"github.com/framepipe/framepipe/internal/convert/plan"
	"github.com/framepipe/framepipe/internal/frame"
)

// deep is a plan's Deep and DeepTone, as this package's C types.
type deep struct {
	*deepSteps
	curves *C.DeepCurves
}

type deepSteps = C.DeepPlan

// deepDSP is one implementation of the steps for output of more than 8 bits. They do one row at a time.
// Rows of floats and of values have rowSlack.
type deepDSP struct {
	// down filters the first samples of a plane's rows, one row for each weight.
	down func(sums []int32, from frame.Plane, weights []int16, d *deep)
	// across prepares a filter over every step-th sum. The sums begin at the input sample numbered first.
	across func(f *plan.FilterBank, first, step int) func(to []C.float, sums []int32)
	// tone makes R, G and B of the rows, in place. Those that gray lacks have coefficients of zero.
	tone func(rows *deepRows, d *deep)
	// mix gives the bits of a target's values.
	mix func(to []uint32, rows *deepRows, t *C.DeepTarget, d *deep)
}

type deepRows [3][]C.float

// deepProgram runs a deep plan, by the rows of the picture as it is stored.
type deepProgram struct {
	*plan.Plan
	*plan.Pass
	deep  *deep
	code  *deepDSP
	reads []deepSource
}

// deepSource is the part of each row that a source's filters read: count samples, from at on.
type deepSource struct {
	at, count int
	across    func(to []C.float, sums []int32)
}

func newDeepProgram(p *plan.Plan, code *deepDSP) *deepProgram {
	program := &deepProgram{Plan: p, Pass: &p.Passes[0], code: code}
	program.deep = &deep{(*deepSteps)(unsafe.Pointer(p.Deep)), (*C.DeepCurves)(unsafe.Pointer(p.DeepTone))}
	for i := range program.Sources {
		s := &program.Sources[i]
		first, end := s.Across.Reach()
		program.reads = append(program.reads, deepSource{first*s.Step + s.Offset, (end-first-1)*s.Step + 1, code.across(&s.Across, first, s.Step)})
	}
	return program
}

func (p *deepProgram) run(in, out frame.Planes) {
	p.fillBorder(out)
	lead, widest := &p.Sources[0], 0
	for _, s := range p.reads {
		widest = max(widest, s.count)
	}
	count := len(lead.Across.Starts)
	sums, values := make([]int32, widest), make([]uint32, count, count+rowSlack)
	var rows deepRows
	for i := range rows {
		rows[i] = make([]C.float, count, count+rowSlack)
	}
	for y := range lead.Down.Starts {
		for i, read := range p.reads {
			s := &p.Sources[i]
			from := in[s.Plane]
			from.Data = from.Data[int(s.Down.Starts[y])*from.Stride+read.at*p.In.Format.SampleSize():]
			p.code.down(sums[:read.count], from, s.Down.WeightsOf(y), p.deep)
			read.across(rows[i], sums)
		}
		if p.deep.curves != nil {
			p.code.tone(&rows, p.deep)
		}
		for i := range p.Targets {
			p.code.mix(values, &rows, &p.deep.targets[i], p.deep)
			if corner := p.Covered.Min; p.Transposes() {
				p.store(out, i, corner.X+y, corner.Y, true, values)
			} else {
				p.store(out, i, corner.X, corner.Y+y, false, values)
			}
		}
	}
}

// store writes a target's values from x, y on, along a row or down a column.
func (p *deepProgram) store(out frame.Planes, target, x, y int, down bool, values []uint32) {
	c, size := p.Targets[target].Component, p.Out.Format.SampleSize()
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

// samplesOf casts bytes to samples, without copying.
func samplesOf[Sample uint8 | uint16 | uint32](data []byte) []Sample {
	return unsafe.Slice((*Sample)(unsafe.Pointer(&data[0])), uintptr(len(data))/unsafe.Sizeof(Sample(0)))
}

// fillBorder fills a padded picture with the padding, before the picture is written over its middle.
func (p *deepProgram) fillBorder(out frame.Planes) {
	if p.Covered.Dx() == p.Width && p.Covered.Dy() == p.Height {
		return
	}
	for i := range p.Targets {
		padding := slices.Repeat([]uint32{p.deep.padding(&p.deep.targets[i])}, p.Width)
		for y := range p.Height {
			p.store(out, i, 0, y, false, padding)
		}
	}
}
