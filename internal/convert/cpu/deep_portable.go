package cpu

// #include "../plan/deep.h"
import "C"

import (
	"math"
	"math/bits"

	"github.com/framepipe/framepipe/internal/convert/plan"
	"github.com/framepipe/framepipe/internal/frame"
)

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
