package cpu

/*
#include "avx2.h"

#cgo noescape avx2_down
#cgo nocallback avx2_down
#cgo noescape avx2_across_near
#cgo nocallback avx2_across_near
#cgo noescape avx2_across_far
#cgo nocallback avx2_across_far
#cgo noescape avx2_tone
#cgo nocallback avx2_tone
#cgo noescape avx2_transpose
#cgo nocallback avx2_transpose
#cgo noescape avx2_mix
#cgo nocallback avx2_mix
#cgo noescape avx2_interleave
#cgo nocallback avx2_interleave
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

import (
	"unsafe"

	"golang.org/x/sys/cpu"

	"github.com/framepipe/framepipe/internal/convert/plan"
	"github.com/framepipe/framepipe/internal/frame"
)

func init() {
	if cpu.X86.HasAVX2 {
		fastest = &dsp{"AVX2", avx2Down, avx2Across, avx2Tone, avx2Mix, avx2Interleave, avx2Transpose, avx2Fused,
			deepDSP{avx2DeepDown, avx2DeepAcross, avx2DeepTone, avx2DeepMix}}
	}
}

func cWords(s []int16) *C.int16_t { return (*C.int16_t)(&s[0]) }
func cInts(s []int32) *C.int32_t  { return (*C.int32_t)(&s[0]) }
func cBytes(s []byte) *C.uint8_t  { return (*C.uint8_t)(&s[0]) }

func avx2Down(to strip, from frame.Plane, count, depth int, m *plan.Matte, f *plan.FilterBank, first, rows int) {
	if count < C.LANES {
		portableDown(to, from, count, depth, m, f, first, rows)
		return
	}
	C.avx2_down(cWords(to.samples), C.long(to.stride), cBytes(from.Data), C.long(from.Stride), C.int(count), C.int(depth),
		(*C.uint16_t)(unsafe.Pointer(m)), cInts(f.Starts[first:]), cWords(f.WeightsOf(first)), C.int(f.Taps), C.int(rows))
}

func avx2Tone(to, from []strip, t *toneMap, count, rows int) {
	a, b, c := from[0], from[1%len(from)], from[2%len(from)]
	C.avx2_tone(cWords(to[0].samples), cWords(to[1].samples), cWords(to[2].samples), C.long(to[0].stride),
		cWords(a.samples), C.long(a.stride), cWords(b.samples), C.long(b.stride), cWords(c.samples), C.long(c.stride),
		t, C.int(count), C.int(rows))
}

func avx2Transpose(to, from frame.Plane, count, rows int) {
	if min(count, rows) < C.LANES {
		portableTranspose(to, from, count, rows)
		return
	}
	C.avx2_transpose(cBytes(to.Data), C.long(to.Stride), cBytes(from.Data), C.long(from.Stride), C.int(count), C.int(rows))
}

func avx2Mix(to frame.Plane, from []strip, t *plan.Target, count, rows int) {
	if count < C.LANES {
		portableMix(to, from, t, count, rows)
		return
	}
	// A missing source's coefficient is zero, so any rows can stand in for it.
	a, b, c := from[0], from[1%len(from)], from[2%len(from)]
	C.avx2_mix(cBytes(to.Data), C.long(to.Stride),
		cWords(a.samples), C.long(a.stride), cWords(b.samples), C.long(b.stride), cWords(c.samples), C.long(c.stride),
		cWords(t.Coefficients[:]), C.int32_t(t.Bias), C.int(count), C.int(rows))
}

func avx2Interleave(to frame.Plane, from []frame.Plane, count, rows int) {
	if count < C.LANES {
		portableInterleave(to, from, count, rows)
		return
	}
	C.avx2_interleave(cBytes(to.Data), C.long(to.Stride), cBytes(from[0].Data), cBytes(from[1].Data), cBytes(from[2%len(from)].Data),
		cBytes(from[3%len(from)].Data), C.long(from[0].Stride), C.int(len(from)), C.int(count), C.int(rows))
}

// spreadFilter is a filter over interleaved samples seen as one over adjacent
// samples, with zero weights on the other components.
type spreadFilter struct {
	*plan.FilterBank
	offset, step int
}

func (f spreadFilter) width() int { return (f.Taps-1)*f.step + 1 }

// start and weight repeat the last output, to fill the last vector.
func (f spreadFilter) start(output int) int {
	return int(f.Starts[min(output, len(f.Starts)-1)])*f.step + f.offset
}

func (f spreadFilter) weight(output, tap int) int16 {
	if tap%f.step != 0 || tap >= f.width() {
		return 0
	}
	return f.WeightsOf(min(output, len(f.Starts)-1))[tap/f.step]
}

// quads lists the first output of each group of four, in the order that the C
// code takes them: packing two vectors of sums interleaves their halves.
func (f spreadFilter) quads() (pairs [][2]int) {
	for first := 0; first < len(f.Starts); first += C.LANES {
		pairs = append(pairs, [2]int{first, first + 8}, [2]int{first + 4, first + 12})
	}
	return pairs
}

func avx2Across(plain *plan.FilterBank, offset, step int) func(to, from strip, rows int) {
	f := spreadFilter{plain, offset, step}
	blocks := C.int(len(f.quads()) / 2)
	if starts, table, fits := nearTable(f); fits {
		pairs := C.int((f.width() + 1) / 2)
		return func(to, from strip, rows int) {
			C.avx2_across_near(cWords(to.samples), C.long(to.stride), cWords(from.samples), C.long(from.stride),
				cInts(starts), cWords(table), pairs, blocks, C.int(rows))
		}
	}
	starts, table := farTable(f)
	eights := C.int((f.width() + 7) / 8)
	return func(to, from strip, rows int) {
		C.avx2_across_far(cWords(to.samples), C.long(to.stride), cWords(from.samples), C.long(from.stride),
			cInts(starts), cWords(table), eights, blocks, C.int(rows))
	}
}

// nearTable serves filters where a pair of taps of four neighbouring outputs lies
// within eight samples, so that one load and a shuffle fetch them all. Each
// vector of sums gets a shuffle mask, then weights for each pair of taps.
func nearTable(f spreadFilter) (starts []int32, table []int16, fits bool) {
	for _, quads := range f.quads() {
		for _, first := range quads {
			base := min(f.start(first), f.start(first+1), f.start(first+2), f.start(first+3))
			starts = append(starts, int32(base))
			for output := first; output < first+4; output++ {
				at := f.start(output) - base
				if at > 6 {
					return nil, nil, false
				}
				table = append(table, int16(0x0100+0x0202*at), int16(0x0302+0x0202*at))
			}
		}
		for tap := 0; tap < f.width(); tap += 2 {
			for _, first := range quads {
				for output := first; output < first+4; output++ {
					table = append(table, f.weight(output, tap), f.weight(output, tap+1))
				}
			}
		}
	}
	return starts, table, true
}

// farTable serves any filter: each output loads its own window, eight taps at a
// time, in one half of a vector.
func farTable(f spreadFilter) (starts []int32, table []int16) {
	for _, quads := range f.quads() {
		for i := range 4 {
			starts = append(starts, int32(f.start(quads[0]+i)), int32(f.start(quads[1]+i)))
			for eight := 0; eight < f.width(); eight += 8 {
				for _, first := range quads {
					for tap := eight; tap < eight+8; tap++ {
						table = append(table, f.weight(first+i, tap))
					}
				}
			}
		}
	}
	return starts, table
}

func avx2DeepDown(sums []int32, from frame.Plane, weights []int16, d *deep) {
	if len(sums) < C.DEEP_LANES {
		portableDeepDown(sums, from, weights, d)
		return
	}
	C.avx2_deep_down(cInts(sums), C.int(len(sums)), cBytes(from.Data), C.long(from.Stride), cWords(weights), C.int(len(weights)), d.deepSteps)
}

// avx2DeepAcross repeats the last output, to fill the last vector.
func avx2DeepAcross(f *plan.FilterBank, first, step int) func(to []C.float, sums []int32) {
	outputs := frame.RoundUp(len(f.Starts), C.DEEP_LANES)
	table := make([]int32, outputs*(1+f.Taps))
	for x := range outputs {
		output, lane := min(x, len(f.Starts)-1), x%C.DEEP_LANES
		column := table[(x-lane)*(1+f.Taps)+lane:]
		column[0] = (f.Starts[output] - int32(first)) * int32(step)
		for tap, weight := range f.WeightsOf(output) {
			column[(1+tap)*C.DEEP_LANES] = int32(weight)
		}
	}
	return func(to []C.float, sums []int32) {
		C.avx2_deep_across(&to[0], C.int(len(to)), cInts(sums), C.int(step), cInts(table), C.int(f.Taps))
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
