package convert

/*
#include "native_avx2.h"

#cgo noescape avx2_native
#cgo nocallback avx2_native
*/
import "C"

import (
	"image"
	"slices"

	"github.com/framepipe/framepipe/internal/frame"
)

const quarter = 1 << weightBits / 4

// avx2Native returns code for the commonest passes, those of 8-bit planar YUV that keeps its width,
// and nil for any other. It goes by the plan's own weights, so the bytes are the same.
func avx2Native(p *plan, pass *pass) func(in, out frame.Planes) {
	if !isNative(p, pass) {
		return nil
	}
	u := &pass.sources[len(pass.sources)-2]
	chromaCount, _ := p.In.ComponentSize(1)
	doubles := len(pass.sources) == 3
	before, after, regular := chromaShares(&u.across, chromaCount, doubles)
	rows, whole := nativeRows(&pass.sources[0].down, &u.down)
	if !regular || !whole || chromaCount < C.NATIVE_LEAST_CHROMA || chromaCount > frame.MaxSide {
		return nil
	}
	native := C.NativePass{
		count: C.int(pass.width), chroma_count: C.int(chromaCount), rows: C.int(len(rows)),
		doubles: C.bool(doubles), before: C.int(before), after: C.int(after),
		target_count: C.int(len(pass.targets)), packed: pass.targets[0].Step > 1,
	}
	targets := slices.SortedStableFunc(slices.Values(pass.targets), func(a, b target) int { return a.Offset - b.Offset })
	for i, t := range targets {
		native.targets[i].bias = C.int32_t(t.bias)
		for j, s := range pass.sources {
			native.targets[i].coefficients[s.Plane] = C.int16_t(t.coefficients[j])
		}
	}
	return func(in, out frame.Planes) {
		native := native
		var to [3]*C.uint8_t
		for i, t := range targets {
			to[i], native.to_strides[i] = cBytes(out[t.Plane].Data), C.long(out[t.Plane].Stride)
		}
		for i := range native.from_strides {
			native.from_strides[i] = C.long(in[i].Stride)
		}
		C.avx2_native(&native, &rows[0], cBytes(in[0].Data), cBytes(in[1].Data), cBytes(in[2].Data), to[0], to[1], to[2])
	}
}

// isNative reports whether a pass makes luma or RGB of Y, U and V, or planar chroma of U and V,
// with luma as it lies and no other step.
func isNative(p *plan, pass *pass) bool {
	if p.In.Format != frame.I420 && p.In.Format != frame.Y42B || p.tone != nil || p.transposes() ||
		pass.covered != image.Rect(0, 0, pass.width, pass.height) {
		return false
	}
	first, targets := &pass.sources[0], pass.targets
	if len(pass.sources) == 2 {
		return first.Plane == 1 && len(targets) == 2 && targets[0].Step == 1
	}
	return len(pass.sources) == 3 && len(targets) != 2 && first.down.taps == 1 && first.across.copies() && first.across.starts[0] == 0
}

// chromaShares reports whether a filter is the same all along a row of count samples, with its ends repeated.
// Each sample gives one output, or two if it doubles. The first of two takes before quarters of the sample
// before, and the last or only one takes after quarters of the next.
func chromaShares(f *filter, count int, doubles bool) (before, after int, regular bool) {
	outputs := 1
	if doubles {
		outputs = 2
	}
	if len(f.starts) != outputs*count || count < 3 {
		return 0, 0, false
	}
	before, after = f.weightOn(outputs, 0)/quarter, f.weightOn(2*outputs-1, 2)/quarter
	for output := range f.starts {
		own := output / outputs
		neighbour, share := min(own+1, count-1), after*quarter
		if doubles && output%2 == 0 {
			neighbour, share = max(own-1, 0), before*quarter
		}
		if neighbour == own {
			share = 0
		} else if f.weightOn(output, neighbour) != share {
			return 0, 0, false
		}
		if f.weightOn(output, own) != 4*quarter-share || slices.Min(f.weightsOf(output)) < 0 {
			return 0, 0, false
		}
	}
	return before, after, true
}

// nativeRows reports whether each row takes whole quarters of one or two rows of chroma.
func nativeRows(luma, chroma *filter) (rows []C.NativeRow, whole bool) {
	for y, upper := range chroma.starts {
		weight := int(chroma.weightsOf(y)[0])
		if chroma.taps > 2 || weight%quarter != 0 || weight < 0 || weight > 4*quarter {
			return nil, false
		}
		rows = append(rows, C.NativeRow{
			luma: C.int32_t(luma.starts[y]), upper: C.int32_t(upper), lower: C.int32_t(int(upper) + chroma.taps - 1),
			upper_weight: C.uint8_t(weight / quarter), lower_weight: C.uint8_t(4 - weight/quarter),
		})
	}
	return rows, true
}
