package convert

// #include "tone.h"
import "C"

import (
	"math"
	"sync"

	"github.com/framepipe/framepipe/internal/frame"
)

type toneMap = C.ToneMap

const leastLight = 1.0 / (1 << C.LEAST_LIGHT_BITS)

// plainRGB is what a tone map gives, and the coding of its signals.
var plainRGB = frame.Video{Shape: frame.Shape{Format: frame.RGB}, Color: frame.Color{Range: frame.RangeFull}}

// perTransfer gives a transfer's tables, which are worked out on first use.
func perTransfer[Tables any](tabulate func(curves) *Tables) func(transfer uint8) *Tables {
	tables := map[uint8]func() *Tables{}
	for transfer, c := range transfers {
		tables[transfer] = sync.OnceValue(func() *Tables { return tabulate(c) })
	}
	return func(transfer uint8) *Tables {
		if tables[transfer] == nil {
			transfer = frame.TransferBT709
		}
		return tables[transfer]()
	}
}

var toneTables = perTransfer(curves.tabulate)

// lightMaps take linear light of that colour to XYZ, and to BT.709's primaries.
func lightMaps(c frame.Color) (toXYZ, primaries affine) {
	toXYZ = gamutOf(c).toXYZ()
	return toXYZ, bt709Gamut.toXYZ().inverse().after(toXYZ)
}

func newToneMap(in frame.Video) *toneMap {
	t, signals := *toneTables(in.Color.Transfer), colorMap(in, plainRGB)
	toXYZ, primaries := lightMaps(in.Color)
	for row := range signals {
		for column := range signals {
			t.to_signal[row][column] = C.int(fixed(signals[row][column]))
			t.primaries[row][column] = C.float(primaries[row][column])
		}
		t.to_signal[row][3] = C.int(math.Round(signals[row][3]*(1<<mixBits))) + 1<<(C.SIGNAL_SHIFT-1)
		t.luminance[row] = C.float(toXYZ[1][row])
	}
	return &t
}

func (c curves) tabulate() *toneMap {
	t := new(toneMap)
	for signal := range t.light {
		t.light[signal] = C.float(c.light(float64(signal) / C.SIGNAL_TOP))
	}
	for step := range t.encoded {
		middle := middleOf(int32(step))
		// In the middle of a step, the quotient's rounding cannot move it to another.
		t.compressed[step] = C.float(middleOf(lightStep(C.float(c.compress(middle)))))
		t.system_gain[step] = C.float(c.systemGain(middle))
		t.encoded[step] = C.int(math.Round(c.encode(min(middle, 1)) * (255 << (sampleBits - 8))))
	}
	t.encoded[0] = 0 // it stands for everything darker too
	return t
}

func lightStep(light C.float) int32 {
	return min(max(int32(math.Float32bits(float32(light)))>>C.STEP_SHIFT-C.FIRST_STEP, 0), C.LIGHT_STEPS-1)
}

func middleOf(step int32) float64 {
	return float64(math.Float32frombits(uint32(C.FIRST_STEP+step)<<C.STEP_SHIFT | 1<<(C.STEP_SHIFT-1)))
}

// dot's conversions keep the compiler from fusing a product with a sum.
func dot(a, b *[3]C.float) C.float {
	return C.float(a[0]*b[0]) + C.float(a[1]*b[1]) + C.float(a[2]*b[2])
}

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
			peak := max(mapped[0], mapped[1], mapped[2], leastLight)
			gain := t.compressed[lightStep(peak*t.system_gain[lightStep(dot(&t.luminance, &light))])] / peak
			for i, s := range to {
				s.samples[y*s.stride+x] = int16(t.encoded[lightStep(mapped[i]*gain)])
			}
		}
	}
}
