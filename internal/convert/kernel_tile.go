//go:build cuda

package convert

// #include "kernel.h"
import "C"

import (
	"slices"

	"github.com/framepipe/framepipe/internal/cuda"
	"github.com/framepipe/framepipe/internal/frame"
)

var tileKernels = map[*frame.Format]int{
	frame.I420: i420Kernel, frame.RGBP: planarKernel, frame.Y444: planarKernel, frame.RGB: packedKernel, frame.BGR: packedKernel,
}

// tileLaunch serves the commonest job, NVDEC's 8-bit output at its own size, with
// wide loads and no tables.
func tileLaunch(p *plan) (l launch, fits bool) {
	in, out := p.In, p.Out
	if l.kernel, fits = tileKernels[out.Format]; !fits || in.Format != frame.NV12 || !p.inPlace() ||
		in.Color.Siting == frame.SitingTopLeft || out.Color.Siting == frame.SitingTopLeft {
		return l, false
	}
	from, _ := grids(in.Format.Components[1], in.Color.Siting)
	to, _ := grids(out.Format.Components[1], out.Color.Siting)
	tile := C.TilePlan{
		width: C.int(in.Width), height: C.int(in.Height),
		luma: locate(in.Shape, in.Format.Components[0]), chroma: locate(in.Shape, in.Format.Components[1]),
		even: quarters(from, 0.5), odd: quarters(from, 1.5), subsampled: quarters(from, to.first),
	}
	var targets []C.KernelTarget
	for _, pass := range p.passes {
		for _, t := range pass.targets {
			k := C.KernelTarget{at: locate(out.Shape, t.Component), bias: C.int(t.bias)}
			for i, s := range pass.sources {
				k.coefficients[slices.Index(in.Format.Components, s.Component)] = C.int(t.coefficients[i])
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

// quarters weighs a chroma sample and its two neighbours for a position among the
// two pixels that the sample covers.
func quarters(chroma grid, position float64) [3]C.int {
	shift := C.int(4 * (position - chroma.first) / chroma.spacing)
	return [3]C.int{max(0, -shift), 4 - max(shift, -shift), max(0, shift)}
}
