package cpu

// #include "../plan/deep.h"
import "C"

import (
	"encoding/binary"
	"math"
	"math/bits"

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

// dot's conversions keep the compiler from fusing a product with a sum.
func dot(a, b *[3]C.float) C.float {
	return C.float(a[0]*b[0]) + C.float(a[1]*b[1]) + C.float(a[2]*b[2])
}

func lightStep(light C.float) int32 { return plan.LightStep(float32(light)) }

func portableTone(to, from []strip, t *toneMap, count, rows int) {
	for y := range rows {
		for x := range count {
			var light, mapped [3]C.float
			for i, row := range &t.to_signal {
				sum := row[3]
				for j, s := range from {
					sum += row[j] * C.int(s.samples[y*s.stride+x])
				}
				light[i] = t.light[min(max(sum>>C.SIGNAL_SHIFT, 0), C.SIGNAL_TOP)]
			}
			for i := range mapped {
				mapped[i] = dot(&t.primaries[i], &light)
			}
			peak := max(mapped[0], mapped[1], mapped[2], 1.0/(1<<C.LEAST_LIGHT_BITS))
			gain := t.compressed[lightStep(peak*t.system_gain[lightStep(dot(&t.luminance, &light))])] / peak
			for i, s := range to {
				s.samples[y*s.stride+x] = int16(t.encoded[lightStep(mapped[i]*gain)])
			}
		}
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

func (r *deepRows) at(x int) [3]C.float { return [3]C.float{r[0][x], r[1][x], r[2][x]} }

func apply(row *C.DeepRow, values *[3]C.float) C.float {
	return dot(&row.coefficients, values) + row.bias
}

// follow interpolates in a curve's table.
func follow(curve *C.Curve, x C.float) C.float {
	at := min(max(int32(math.Float32bits(float32(x))), C.CURVE_START)-C.CURVE_START, C.CURVE_STEPS<<C.STEP_SHIFT-1)
	points := curve[at>>C.STEP_SHIFT:]
	return points[0] + C.float((points[1]-points[0])*(C.float(at&(1<<C.STEP_SHIFT-1))/(1<<C.STEP_SHIFT)))
}

func portableDeepTone(rows *deepRows, d *deep) {
	c := d.curves
	for x := range rows[0] {
		var light, mapped [3]C.float
		samples := rows.at(x)
		for i := range light {
			light[i] = follow(&c.light, apply(&d.to_signal[i], &samples))
		}
		for i := range mapped {
			mapped[i] = dot(&d.primaries[i], &light)
		}
		peak := max(mapped[0], mapped[1], mapped[2], 1.0/(1<<C.LEAST_DEEP_BITS))
		gain := follow(&c.compressed, peak*follow(&c.system_gain, dot(&d.luminance, &light))) / peak
		for i := range mapped {
			rows[i][x] = follow(&c.encoded, mapped[i]*gain)
		}
	}
}

func portableDeepMix(to []uint32, rows *deepRows, t *C.DeepTarget, d *deep) {
	for x := range to {
		samples := rows.at(x)
		to[x] = d.bits(t, min(max(apply(&t.mix, &samples), 0), d.top))
	}
}

// bits is the value that is stored for a sample from 0 to top.
func (d *deep) bits(t *C.DeepTarget, sample C.float) uint32 {
	switch d._type {
	case C.DEEP_UINT16:
		return uint32(sample + 0.5)
	case C.DEEP_UINT16_BE:
		return uint32(bits.ReverseBytes16(uint16(sample + 0.5)))
	}
	value := C.float(sample/d.top*t.scale) + t.offset
	if d._type == C.DEEP_FLOAT16 {
		return uint32(plan.Float16Bits(float64(value)))
	}
	return math.Float32bits(float32(value))
}
