//go:build cuda

package convert

// #include "kernel.h"
import "C"

import (
	_ "embed"
	"slices"
	"unsafe"

	"github.com/framepipe/framepipe/internal/cuda"
	"github.com/framepipe/framepipe/internal/frame"
)

//go:embed kernel.ptx
var kernelPTX string

// kernelNames are the entry points of kernel.cu.
var kernelNames = []string{"convert"}

var kernelBlock = cuda.Size{X: C.BLOCK_WIDTH, Y: C.BLOCK_HEIGHT}

// launch is a plan in the form that the kernels take.
type launch struct {
	// kernel is an index into kernelNames.
	kernel int
	grid   cuda.Size
	plan   []byte
}

func newLaunch(p *plan) launch {
	header := C.KernelPlan{depth: C.int(p.in.Format.Depth)}
	var table kernelTable
	var l launch
	for i, pass := range p.passes {
		header.passes[i] = table.addPass(p, pass)
		l.grid.X = max(l.grid.X, blocks(pass.width, kernelBlock.X))
		l.grid.Y += blocks(pass.height, kernelBlock.Y)
	}
	header.first_pass_blocks = C.int(blocks(p.passes[0].height, kernelBlock.Y))
	l.plan = slices.Concat(
		unsafe.Slice((*byte)(unsafe.Pointer(&header)), unsafe.Sizeof(header)),
		unsafe.Slice((*byte)(unsafe.Pointer(&table[0])), 4*len(table)))
	return l
}

func blocks(threads, perBlock int) int { return (threads + perBlock - 1) / perBlock }

type kernelTable []int32

func (t *kernelTable) addPass(p *plan, pass pass) C.KernelPass {
	k := C.KernelPass{
		width: C.int(pass.width), height: C.int(pass.height),
		left: C.int(pass.covered.Min.X), top: C.int(pass.covered.Min.Y),
		source_count: C.int(len(pass.sources)), target_count: C.int(len(pass.targets)),
	}
	for i, s := range pass.sources {
		k.sources[i] = C.KernelSource{at: locate(p.in, s.Component), across: t.addFilter(s.across), down: t.addFilter(s.down)}
	}
	for i, target := range pass.targets {
		k.targets[i] = C.KernelTarget{at: locate(p.out, target.Component), bias: C.int(target.bias), black: C.int(target.black)}
		for j, coefficient := range target.coefficients {
			k.targets[i].coefficients[j] = C.int(coefficient)
		}
	}
	return k
}

func (t *kernelTable) addFilter(f filter) C.KernelFilter {
	k := C.KernelFilter{taps: C.int(f.taps), outputs: C.int(len(f.starts)), starts: C.int(len(*t))}
	*t = append(*t, f.starts...)
	k.weights = C.int(len(*t))
	for tap := range f.taps {
		for output := range f.starts {
			*t = append(*t, int32(f.weightsOf(output)[tap]))
		}
	}
	return k
}

func locate(shape frame.Shape, c frame.Component) C.KernelComponent {
	layout, size := cuda.Layout(shape), shape.Format.SampleSize()
	return C.KernelComponent{
		offset: C.int(layout.Offset[c.Plane] + c.Offset*size),
		pitch:  C.int(layout.Stride[c.Plane]),
		step:   C.int(c.Step * size),
	}
}
