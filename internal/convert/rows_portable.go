package convert

import (
	"encoding/binary"

	"github.com/framepipe/framepipe/internal/frame"
)

// portableRows is the reference that every other implementation must equal.
var portableRows = &rowCode{"none", portableDown, portableAcross, portableTone, portableMix, portableInterleave, portableTranspose, nil, portableDeep}

// fastestRows is the best implementation that this processor runs.
var fastestRows = portableRows

func roundWeighted(sum int32) int16 { return int16((sum + 1<<(weightBits-1)) >> weightBits) }

// matted returns a sample as it looks in front of the matte.
func matted(row []byte, i, depth int, m *matte) int32 {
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

func portableDown(to strip, from frame.Plane, count, depth int, m *matte, f *filter, first, rows int) {
	for y := range rows {
		top, weights := int(f.starts[first+y]), f.weightsOf(first+y)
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

func portableAcross(f *filter, offset, step int) func(to, from strip, rows int) {
	return func(to, from strip, rows int) {
		for y := range rows {
			for x, start := range f.starts {
				window := from.samples[y*from.stride+offset+int(start)*step:]
				var sum int32
				for tap, weight := range f.weightsOf(x) {
					sum += int32(weight) * int32(window[tap*step])
				}
				to.samples[y*to.stride+x] = roundWeighted(sum)
			}
		}
	}
}

func portableMix(to frame.Plane, from []strip, t *target, count, rows int) {
	for y := range rows {
		for x := range count {
			sum := t.bias
			for i, s := range from {
				sum += int32(t.coefficients[i]) * int32(s.samples[y*s.stride+x])
			}
			to.Data[y*to.Stride+x] = uint8(min(max(sum>>mixBits, 0), 255))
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
