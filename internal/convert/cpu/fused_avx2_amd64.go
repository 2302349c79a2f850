package cpu

/*
#include "avx2.h"

#cgo noescape avx2_fused
#cgo nocallback avx2_fused
*/
import "C"

import (
	"image"
	"slices"

	"github.com/framepipe/framepipe/internal/convert/plan"
	"github.com/framepipe/framepipe/internal/frame"
)

const quarter = 1 << weightBits / 4

// avx2Fused returns a single routine for the commonest passes, where 8-bit planar YUV keeps its width,
// and nil for any other. It takes its weights from the plan, so it gives the same bytes as the steps.
func avx2Fused(p *plan.Plan, pass *plan.Pass) func(in, out frame.Planes) {
	if !canFuse(p, pass) {
		return nil
	}
	u := &pass.Sources[len(pass.Sources)-2]
	chromaCount, _ := p.In.ComponentSize(1)
	doubles := len(pass.Sources) == 3
	before, after, regular := chromaShares(&u.Across, chromaCount, doubles)
	rows, whole := fusedRows(&pass.Sources[0].Down, &u.Down)
	if !regular || !whole || chromaCount < C.FUSED_MIN_CHROMA || chromaCount > frame.MaxSide {
		return nil
	}
	colors := pass.Targets[:min(len(pass.Targets), frame.AlphaComponent)]
	fused := C.FusedPass{
		count: C.int(pass.Width), chroma_count: C.int(chromaCount), rows: C.int(len(rows)),
		doubles: C.bool(doubles), before: C.int(before), after: C.int(after),
		target_count: C.int(len(colors)), step: C.int(colors[0].Step),
	}
	targets := slices.SortedStableFunc(slices.Values(colors), func(a, b plan.Target) int { return a.Offset - b.Offset })
	for i, t := range targets {
		fused.targets[i].bias = C.int32_t(t.Bias)
		for j, s := range pass.Sources {
			fused.targets[i].coefficients[s.Plane] = C.int16_t(t.Coefficients[j])
		}
	}
	return func(in, out frame.Planes) {
		fused := fused
		var to [3]*C.uint8_t
		for i, t := range targets {
			to[i], fused.to_strides[i] = cBytes(out[t.Plane].Data), C.long(out[t.Plane].Stride)
		}
		for i := range fused.from_strides {
			fused.from_strides[i] = C.long(in[i].Stride)
		}
		C.avx2_fused(&fused, &rows[0], cBytes(in[0].Data), cBytes(in[1].Data), cBytes(in[2].Data), to[0], to[1], to[2])
	}
}

// canFuse reports whether a pass makes luma or RGB of Y, U and V, or planar chroma of U and V,
// without resizing luma, padding, transposing or tone mapping.
func canFuse(p *plan.Plan, pass *plan.Pass) bool {
	if p.In.Format != frame.I420 && p.In.Format != frame.Y42B || p.Tone != nil || p.Transposes() ||
		pass.Covered != image.Rect(0, 0, pass.Width, pass.Height) {
		return false
	}
	first, targets := &pass.Sources[0], pass.Targets
	if len(pass.Sources) == 2 {
		return first.Plane == 1 && len(targets) == 2 && targets[0].Step == 1
	}
	return len(pass.Sources) == 3 && len(targets) != 2 && first.Down.Taps == 1 && first.Across.Copies() && first.Across.Starts[0] == 0
}

// chromaShares reports whether a filter is the same all along a row of count samples, with its ends repeated.
// Each sample gives one output, or two if it doubles. The first of two takes before quarters of the sample
// before, and the last or only one takes after quarters of the next.
func chromaShares(f *plan.FilterBank, count int, doubles bool) (before, after int, regular bool) {
	outputs := 1
	if doubles {
		outputs = 2
	}
	if len(f.Starts) != outputs*count || count < 3 {
		return 0, 0, false
	}
	before, after = weightOn(f, outputs, 0)/quarter, weightOn(f, 2*outputs-1, 2)/quarter
	for output := range f.Starts {
		own := output / outputs
		neighbour, share := min(own+1, count-1), after*quarter
		if doubles && output%2 == 0 {
			neighbour, share = max(own-1, 0), before*quarter
		}
		if neighbour == own {
			share = 0
		} else if weightOn(f, output, neighbour) != share {
			return 0, 0, false
		}
		if weightOn(f, output, own) != 4*quarter-share || slices.Min(f.WeightsOf(output)) < 0 {
			return 0, 0, false
		}
	}
	return before, after, true
}

// fusedRows reports whether each row takes whole quarters of one or two rows of chroma.
func fusedRows(luma, chroma *plan.FilterBank) (rows []C.FusedRow, whole bool) {
	for y, upper := range chroma.Starts {
		weight := int(chroma.WeightsOf(y)[0])
		if chroma.Taps > 2 || weight%quarter != 0 || weight < 0 || weight > 4*quarter {
			return nil, false
		}
		rows = append(rows, C.FusedRow{
			luma: C.int32_t(luma.Starts[y]), upper: C.int32_t(upper), lower: C.int32_t(int(upper) + chroma.Taps - 1),
			upper_weight: C.uint8_t(weight / quarter), lower_weight: C.uint8_t(4 - weight/quarter),
		})
	}
	return rows, true
}

// weightOn returns the weight of one input sample in one output.
func weightOn(f *plan.FilterBank, output, sample int) int {
	if tap := sample - int(f.Starts[output]); tap >= 0 && tap < f.Taps {
		return int(f.WeightsOf(output)[tap])
	}
	return 0
}
