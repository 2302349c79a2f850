package cpu

// #include "../plan/tone.h"
import "C"

import (
	"encoding/binary"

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
