package cpu

/*
#include "../plan/pixel.h"

static void tone_row(const ToneMap *map, const short *a, const short *b, const short *c, short *red, short *green, short *blue, int count) {
	for (int x = 0; x < count; x++) {
		int samples[3] = {a[x], b[x], c[x]};
		tone(map, samples);
		red[x] = samples[0], green[x] = samples[1], blue[x] = samples[2];
	}
}

static void tone_deep_row(const DeepPlan *deep, const DeepCurves *curves, float *a, float *b, float *c, int count) {
	for (int x = 0; x < count; x++) {
		float samples[3] = {a[x], b[x], c[x]};
		tone_deep(deep, curves, samples);
		a[x] = samples[0], b[x] = samples[1], c[x] = samples[2];
	}
}

// Returns the value that is stored for a sample from 0 to top.
static unsigned stored_bits(const DeepPlan *deep, const DeepTarget *t, float sample) {
	const float value = times(sample / deep->top, t->scale) + t->offset;
	const unsigned whole = sample + 0.5f;
	if (deep->type == DEEP_FLOAT32) return bits_of(value);
	return deep->type == DEEP_FLOAT16 ? half_bits(value) : deep->type == DEEP_UINT16 ? whole : (whole << 8 | whole >> 8) & 0xffff;
}

static void mix_deep_row(unsigned *to, const DeepPlan *deep, const DeepTarget *t, const float *a, const float *b, const float *c, int count) {
	for (int x = 0; x < count; x++) to[x] = stored_bits(deep, t, within(apply(&t->mix, (float[]){a[x], b[x], c[x]}), deep->top));
}
*/
import "C"

import (
	"encoding/binary"
	"math"

	"github.com/framepipe/framepipe/internal/convert/plan"
	"github.com/framepipe/framepipe/internal/frame"
)

const (
	sampleBits = C.SAMPLE_BITS
	weightBits = C.WEIGHT_BITS
)

// cgo gives each package its own Go type for a C struct, so a plan's tables are cast to this package's.
type toneMap = C.ToneMap

// portable is the reference that every other implementation must equal.
var portable = &dsp{"none", portableDown, portableAcross, portableTone, portableMix, portableInterleave, portableTranspose, nil, portableDeep}

// fastest is the best implementation that this processor runs.
var fastest = portable

func roundWeighted(sum int32) int16 { return int16((sum + 1<<(weightBits-1)) >> weightBits) }

// matted returns a sample blended with the matte.
func matted(row []byte, i, depth int, m *plan.Matte) int32 {
	alphaAt, behind := i-i%len(m)+frame.AlphaComponent, uint32(m[i%len(m)])
	if depth == 8 {
		alpha := uint32(row[alphaAt])
		return int32((uint32(row[i])*alpha+behind*(0xff-alpha)+128)*257>>16) << (sampleBits - 8)
	}
	sample, alpha := uint32(binary.LittleEndian.Uint16(row[2*i:])), uint32(binary.LittleEndian.Uint16(row[2*alphaAt:]))
	return int32(sample*alpha>>16+behind*(0xffff-alpha)>>16) >> (16 - sampleBits)
}

func loadSample(row []byte, i, depth int) int32 {
	if depth == 8 {
		return int32(row[i]) << (sampleBits - 8)
	}
	return int32(binary.LittleEndian.Uint16(row[2*i:]) << (16 - depth) >> (16 - sampleBits))
}

func portableDown(to strip, from frame.Plane, count, depth int, m *plan.Matte, f *plan.FilterBank, first, rows int) {
	for y := range rows {
		top, weights := int(f.Starts[first+y]), f.WeightsOf(first+y)
		for x := range count {
			var sum int32
			for tap, weight := range weights {
				if row := from.Data[(top+tap)*from.Stride:]; m == nil {
					sum += int32(weight) * loadSample(row, x, depth)
				} else {
					sum += int32(weight) * matted(row, x, depth, m)
				}
			}
			to.samples[y*to.stride+x] = roundWeighted(sum)
		}
	}
}

func portableAcross(f *plan.FilterBank, offset, step int) func(to, from strip, rows int) {
	return func(to, from strip, rows int) {
		for y := range rows {
			for x, start := range f.Starts {
				window := from.samples[y*from.stride+offset+int(start)*step:]
				var sum int32
				for tap, weight := range f.WeightsOf(x) {
					sum += int32(weight) * int32(window[tap*step])
				}
				to.samples[y*to.stride+x] = roundWeighted(sum)
			}
		}
	}
}

func portableMix(to frame.Plane, from []strip, t *plan.Target, count, rows int) {
	for y := range rows {
		for x := range count {
			sum := t.Bias
			for i, s := range from {
				sum += int32(t.Coefficients[i]) * int32(s.samples[y*s.stride+x])
			}
			to.Data[y*to.Stride+x] = uint8(min(max(sum>>C.MIX_BITS, 0), 255))
		}
	}
}

func portableInterleave(to frame.Plane, from []frame.Plane, count, rows int) {
	for i, plane := range from {
		for y := range rows {
			for x, sample := range plane.Data[y*plane.Stride:][:count] {
				to.Data[y*to.Stride+x*len(from)+i] = sample
			}
		}
	}
}

func portableTranspose(to, from frame.Plane, count, rows int) {
	for x := range count {
		for y := range rows {
			to.Data[x*to.Stride+y] = from.Data[y*from.Stride+x]
		}
	}
}

func portableTone(to, from []strip, t *toneMap, count, rows int) {
	for y := range rows {
		// A missing source's coefficient is zero, so any row can stand in for it.
		row := func(of []strip, i int) *C.short { return (*C.short)(&of[i%len(of)].samples[y*of[i%len(of)].stride]) }
		C.tone_row(t, row(from, 0), row(from, 1), row(from, 2), row(to, 0), row(to, 1), row(to, 2), C.int(count))
	}
}

var portableDeep = deepDSP{portableDeepDown, portableDeepAcross, portableDeepTone, portableDeepMix}

func portableDeepDown(sums []int32, from frame.Plane, weights []int16, d *deep) {
	clear(sums)
	for tap, weight := range weights {
		if row := from.Data[tap*from.Stride:]; d.mask == math.MaxUint8 {
			addRow(sums, row, int32(weight), d)
		} else {
			addRow(sums, samplesOf[uint16](row), int32(weight), d)
		}
	}
}

func addRow[Sample uint8 | uint16](sums []int32, row []Sample, weight int32, d *deep) {
	shift, mask := uint(d.shift)&15, int32(d.mask)
	for x, sample := range row[:len(sums)] {
		sums[x] += weight * (int32(sample) >> shift & mask)
	}
}

func portableDeepAcross(f *plan.FilterBank, first, step int) func(to []C.float, sums []int32) {
	return func(to []C.float, sums []int32) {
		for x, start := range f.Starts {
			var sum int64
			for tap, weight := range f.WeightsOf(x) {
				sum += int64(weight) * int64(sums[(int(start)-first+tap)*step])
			}
			to[x] = C.float(sum)
		}
	}
}

func portableDeepTone(rows *deepRows, d *deep) {
	a, b, c := rows[0], rows[1], rows[2]
	C.tone_deep_row(d.deepSteps, d.curves, &a[0], &b[0], &c[0], C.int(len(a)))
}

func portableDeepMix(to []uint32, rows *deepRows, t *C.DeepTarget, d *deep) {
	a, b, c := rows[0], rows[1], rows[2]
	C.mix_deep_row((*C.uint)(&to[0]), d.deepSteps, t, &a[0], &b[0], &c[0], C.int(len(to)))
}

// padding is the value that is stored in a target's padding.
func (d *deep) padding(t *C.DeepTarget) uint32 {
	return uint32(C.stored_bits(d.deepSteps, t, t.padding))
}
