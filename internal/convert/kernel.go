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

// The entry points of kernel.cu.
const (
	generalKernel = iota
	i420Kernel
	planarKernel
	packedKernel
)

var kernelNames = []string{
	generalKernel: "convert", i420Kernel: "nv12_to_i420", planarKernel: "nv12_to_planar", packedKernel: "nv12_to_packed",
}

var kernelBlock = cuda.Size{X: C.BLOCK_WIDTH, Y: C.BLOCK_HEIGHT}

// launch is a plan in the form that the kernels take.
type launch struct {
	kernel int
	grid   cuda.Size
	plan   []byte
}

func newLaunch(p *plan) launch {
	if l, fits := tileLaunch(p); fits {
		return l
	}
	header := C.KernelPlan{depth: C.int(p.In.Format.Depth)}
	var table kernelTable
	l := launch{kernel: generalKernel}
	for i, pass := range p.passes {
		header.passes[i] = table.addPass(p, pass)
		l.grid.X = max(l.grid.X, blocks(pass.width, kernelBlock.X))
		l.grid.Y += blocks(pass.height, kernelBlock.Y)
	}
	header.first_pass_blocks = C.int(blocks(p.passes[0].height, kernelBlock.Y))
	l.plan = slices.Concat(bytesOf([]C.KernelPlan{header}), bytesOf(table))
	return l
}

func bytesOf[T any](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(&values[0])), len(values)*int(unsafe.Sizeof(values[0])))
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
		k.sources[i] = C.KernelSource{at: locate(p.In.Shape, s.Component), across: t.addFilter(s.across), down: t.addFilter(s.down)}
	}
	for i, target := range pass.targets {
		k.targets[i] = C.KernelTarget{at: locate(p.Out.Shape, target.Component), bias: C.int(target.bias), black: C.int(target.black)}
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
