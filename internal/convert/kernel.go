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
	extrasKernel
	i420Kernel
	planarKernel
	packedKernel
	floatKernel
	deepKernel
)

var kernelNames = []string{
	generalKernel: "convert", extrasKernel: "convert_with_extras",
	i420Kernel: "nv12_to_i420", planarKernel: "nv12_to_planar", packedKernel: "nv12_to_packed",
	floatKernel: "to_floats", deepKernel: "convert_deep",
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
	if p.matte != nil || p.tone != nil {
		l.kernel = extrasKernel
	}
	for i, pass := range p.passes {
		header.passes[i] = table.addPass(p, pass)
		l.grid.X = max(l.grid.X, blocks(int(header.passes[i].width), kernelBlock.X))
		l.grid.Y += blocks(int(header.passes[i].height), kernelBlock.Y)
	}
	header.first_pass_blocks = C.int(blocks(int(header.passes[0].height), kernelBlock.Y))
	if p.deep != nil {
		l.kernel, header.deep, header.tone = deepKernel, addStruct(&table, p.deep.deepSteps), addStruct(&table, p.deep.curves)
	} else {
		header.tone = addStruct(&table, p.tone)
	}
	l.plan = slices.Concat(bytesOf([]C.KernelPlan{header}), bytesOf(table))
	return l
}

// addStruct returns where the struct begins in the table, or 0 for nil.
func addStruct[T any](t *kernelTable, value *T) C.int {
	if value == nil {
		return 0
	}
	at := len(*t)
	*t = append(*t, unsafe.Slice((*int32)(unsafe.Pointer(value)), unsafe.Sizeof(*value)/unsafe.Sizeof(int32(0)))...)
	return C.int(at)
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
		if p.matte != nil {
			k.sources[i].to_alpha = C.int((frame.AlphaComponent - s.Offset) * p.In.Format.SampleSize())
			k.sources[i].matte = C.int(p.matte[s.Offset])
		}
	}
	for i, target := range pass.targets {
		k.targets[i] = C.KernelTarget{at: locate(p.Out.Shape, target.Component), bias: C.int(target.bias), black: C.int(target.black)}
		for j, coefficient := range target.coefficients {
			k.targets[i].coefficients[j] = C.int(coefficient)
		}
	}
	if p.transposes() {
		k.width, k.height, k.left, k.top = k.height, k.width, k.top, k.left
		for i := range k.targets {
			at := &k.targets[i].at
			at.pitch, at.step = at.step, at.pitch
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
