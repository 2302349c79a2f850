//go:build cuda

package convert

// #include "kernel.h"
import "C"

import (
	_ "embed"
	"slices"
	"unsafe"

	"github.com/framepipe/framepipe/internal/convert/plan"
	"github.com/framepipe/framepipe/internal/cuda"
	"github.com/framepipe/framepipe/internal/frame"
)

//go:embed kernel.ptx
var kernelPTX string

// kernelNames are the entry points of kernel.cu.
var kernelNames = []string{"convert", "convert_with_extras", "nv12_to_i420", "nv12_to_planar", "nv12_to_packed", "nv12_to_four_bytes", "to_floats", "convert_deep"}

var kernelBlock = cuda.Size{X: C.BLOCK_WIDTH, Y: C.BLOCK_HEIGHT}

// launch is a plan in the form that the kernels take.
type launch struct {
	kernel string
	grid   cuda.Size
	plan   []byte
}

func newLaunch(p *plan.Plan) launch {
	if l, fits := tileLaunch(p); fits {
		return l
	}
	header := C.KernelPlan{depth: C.int(p.In.Format.Depth)}
	var table kernelTable
	l := launch{kernel: "convert"}
	if p.Matte != nil || p.Tone != nil {
		l.kernel = "convert_with_extras"
	}
	for i, pass := range p.Passes {
		header.passes[i] = table.addPass(p, pass)
		l.grid.X = max(l.grid.X, blocks(int(header.passes[i].width), kernelBlock.X))
		l.grid.Y += blocks(int(header.passes[i].height), kernelBlock.Y)
	}
	header.first_pass_blocks = C.int(blocks(int(header.passes[0].height), kernelBlock.Y))
	if p.Deep != nil {
		l.kernel, header.deep, header.tone = "convert_deep", addStruct(&table, p.Deep), addStruct(&table, p.DeepTone)
	} else {
		header.tone = addStruct(&table, p.Tone)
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

// kernelTable holds the filters and tone tables, and follows the KernelPlan in GPU memory.
type kernelTable []int32

func (t *kernelTable) addPass(p *plan.Plan, pass plan.Pass) C.KernelPass {
	k := C.KernelPass{
		width: C.int(pass.Width), height: C.int(pass.Height),
		left: C.int(pass.Covered.Min.X), top: C.int(pass.Covered.Min.Y),
		source_count: C.int(len(pass.Sources)), target_count: C.int(len(pass.Targets)),
	}
	for i, s := range pass.Sources {
		k.sources[i] = C.KernelSource{at: locate(p.In.Shape, s.Component), across: t.addFilter(s.Across), down: t.addFilter(s.Down)}
		if p.Matte != nil {
			k.sources[i].to_alpha = C.int((frame.AlphaComponent - s.Offset) * p.In.Format.SampleSize())
			k.sources[i].matte = C.int(p.Matte[s.Offset])
		}
	}
	for i, target := range pass.Targets {
		k.targets[i] = C.KernelTarget{at: locate(p.Out.Shape, target.Component), bias: C.int(target.Bias), padding: C.int(target.Padding)}
		for j, coefficient := range target.Coefficients {
			k.targets[i].coefficients[j] = C.int(coefficient)
		}
	}
	if p.Transposes() {
		k.width, k.height, k.left, k.top = k.height, k.width, k.top, k.left
		for i := range k.targets {
			at := &k.targets[i].at
			at.pitch, at.step = at.step, at.pitch
		}
	}
	return k
}

func (t *kernelTable) addFilter(f plan.FilterBank) C.KernelFilter {
	k := C.KernelFilter{taps: C.int(f.Taps), outputs: C.int(len(f.Starts)), starts: C.int(len(*t))}
	*t = append(*t, f.Starts...)
	k.weights = C.int(len(*t))
	for tap := range f.Taps {
		for output := range f.Starts {
			*t = append(*t, int32(f.WeightsOf(output)[tap]))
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

var tileKernels = map[*frame.Format]string{
	frame.I420: "nv12_to_i420", frame.RGBP: "nv12_to_planar", frame.Y444: "nv12_to_planar", frame.RGB: "nv12_to_packed", frame.BGR: "nv12_to_packed",
}

// tileLaunch picks a faster kernel, with wide loads and no tables, for the commonest job:
// NVDEC's 8-bit output at its own size.
func tileLaunch(p *plan.Plan) (l launch, fits bool) {
	in, out := p.In, p.Out
	l.kernel, fits = tileKernels[out.Format]
	if slices.Contains(FourByteFormats, out.Format) {
		l.kernel, fits = "nv12_to_four_bytes", true
	}
	if !fits || in.Format != frame.NV12 || !p.InPlace() ||
		in.Color.Siting == frame.SitingTopLeft || out.Color.Siting == frame.SitingTopLeft {
		return l, false
	}
	centre := chromaCentre(in.Color)
	tile := C.TilePlan{
		width: C.int(in.Width), height: C.int(in.Height),
		luma: locate(in.Shape, in.Format.Components[0]), chroma: locate(in.Shape, in.Format.Components[1]),
		even: quarters(1 - centre), odd: quarters(3 - centre), subsampled: quarters(chromaCentre(out.Color) - centre),
	}
	var targets []C.KernelTarget
	for _, pass := range p.Passes {
		for _, t := range pass.Targets {
			k := C.KernelTarget{at: locate(out.Shape, t.Component), bias: C.int(t.Bias)}
			for i, s := range pass.Sources {
				k.coefficients[slices.Index(in.Format.Components, s.Component)] = C.int(t.Coefficients[i])
			}
			targets = append(targets, k)
		}
	}
	slices.SortFunc(targets, func(a, b C.KernelTarget) int { return int(a.at.offset - b.at.offset) })
	tile.targets = [3]C.KernelTarget(targets)

	l.grid = cuda.Size{X: blocks(in.Width, kernelBlock.X*C.TILE_WIDTH), Y: blocks(in.Height, kernelBlock.Y*C.TILE_HEIGHT)}
	l.plan = bytesOf([]C.TilePlan{tile})
	return l, true
}

// chromaCentre returns where a chroma sample lies, in half pixels from the left edge of its two pixels.
func chromaCentre(c frame.Color) int {
	if c.Siting == frame.SitingCenter {
		return 2
	}
	return 1
}

// quarters weighs a chroma sample and its two neighbours, for a position that many half pixels to its right.
func quarters(shift int) [3]C.int {
	return [3]C.int{C.int(max(0, -shift)), C.int(4 - max(shift, -shift)), C.int(max(0, shift))}
}

func floatLaunch(t *plan.FloatTable) launch {
	in, out := cuda.Layout(t.Shape), cuda.Layout(t.Stored())
	samples, _ := t.PlaneSize(0)
	groups, rows := blocks(samples, C.FLOAT_GROUP), in.Size/in.Stride[0]
	floats := C.FloatPlan{
		groups: C.int(groups), rows: C.int(rows), plane_rows: C.int(rows / t.Format.Planes()),
		step: C.int(t.Format.Components[0].Step), size: C.int(t.DType.Size()),
		in_pitch: C.int(in.Stride[0]), out_pitch: C.int(out.Stride[0]),
	}
	for channel := range t.Bits {
		for sample, bits := range t.Bits[channel] {
			floats.bits[channel][sample] = C.uint(bits)
		}
	}
	grid := cuda.Size{X: blocks(groups, kernelBlock.X), Y: blocks(rows, kernelBlock.Y)}
	return launch{kernel: "to_floats", grid: grid, plan: bytesOf([]C.FloatPlan{floats})}
}
