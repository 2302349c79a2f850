package convert

/*
#include "deep_avx2.h"

#cgo noescape avx2_deep_down
#cgo nocallback avx2_deep_down
#cgo noescape avx2_deep_across
#cgo nocallback avx2_deep_across
#cgo noescape avx2_deep_tone
#cgo nocallback avx2_deep_tone
#cgo noescape avx2_deep_mix
#cgo nocallback avx2_deep_mix
*/
import "C"

import "github.com/framepipe/framepipe/internal/frame"

var avx2Deep = deepCode{avx2DeepDown, avx2DeepAcross, avx2DeepTone, avx2DeepMix}

func avx2DeepDown(sums []int32, from frame.Plane, weights []int16, d *deep) {
	if len(sums) < C.DEEP_LANES {
		portableDeepDown(sums, from, weights, d)
		return
	}
	C.avx2_deep_down(cInts(sums), C.int(len(sums)), cBytes(from.Data), C.long(from.Stride), cWords(weights), C.int(len(weights)), d.deepSteps)
}

// avx2DeepAcross repeats the last output, to fill the last vector.
func avx2DeepAcross(f *filter, first, step int) func(to []C.float, sums []int32) {
	outputs := frame.RoundUp(len(f.starts), C.DEEP_LANES)
	table := make([]int32, outputs*(1+f.taps))
	for x := range outputs {
		output, lane := min(x, len(f.starts)-1), x%C.DEEP_LANES
		column := table[(x-lane)*(1+f.taps)+lane:]
		column[0] = (f.starts[output] - int32(first)) * int32(step)
		for tap, weight := range f.weightsOf(output) {
			column[(1+tap)*C.DEEP_LANES] = int32(weight)
		}
	}
	return func(to []C.float, sums []int32) {
		C.avx2_deep_across(&to[0], C.int(len(to)), cInts(sums), C.int(step), cInts(table), C.int(f.taps))
	}
}

func avx2DeepTone(rows *deepRows, d *deep) {
	a, b, c := rows[0], rows[1], rows[2]
	C.avx2_deep_tone(&a[0], &b[0], &c[0], C.int(len(a)), d.deepSteps, d.curves)
}

func avx2DeepMix(to []uint32, rows *deepRows, t *C.DeepTarget, d *deep) {
	a, b, c := rows[0], rows[1], rows[2]
	C.avx2_deep_mix((*C.uint32_t)(&to[0]), &a[0], &b[0], &c[0], C.int(len(to)), t, d.deepSteps)
}
