package plan

// #include "tone.h"
import "C"

import (
	"math"
	"sync"

	"github.com/framepipe/framepipe/internal/frame"
)

// plainRGB is full-range RGB, which a tone map takes and gives.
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

func newToneMap(in frame.Video) *C.ToneMap {
	t, signals := *toneTables(in.Color.Transfer), colorMap(in, plainRGB)
	toXYZ, primaries := lightMaps(in.Color)
	for row := range signals {
		for column := range signals {
			t.to_signal[row][column] = C.int(fixed(signals[row][column]))
			t.primaries[row][column] = C.float(primaries[row][column])
		}
		t.to_signal[row][3] = C.int(math.Round(signals[row][3]*(1<<C.MIX_BITS))) + 1<<(C.SIGNAL_SHIFT-1)
		t.luminance[row] = C.float(toXYZ[1][row])
	}
	return &t
}

func (c curves) tabulate() *C.ToneMap {
	t := new(C.ToneMap)
	for signal := range t.light {
		t.light[signal] = C.float(c.light(float64(signal) / C.SIGNAL_TOP))
	}
	for step := range t.encoded {
		middle := middleOf(int32(step))
		// In the middle of a step, the quotient's rounding cannot move it to another.
		t.compressed[step] = C.float(middleOf(LightStep(float32(c.compress(middle)))))
		t.system_gain[step] = C.float(c.systemGain(middle))
		t.encoded[step] = C.int(math.Round(c.encode(min(middle, 1)) * (255 << (C.SAMPLE_BITS - 8))))
	}
	t.encoded[0] = 0 // The first step also covers all darker light.
	return t
}

// LightStep returns the index of a light level in a tone map's tables.
func LightStep(light float32) int32 {
	return min(max(int32(math.Float32bits(light))>>C.STEP_SHIFT-C.FIRST_STEP, 0), C.LIGHT_STEPS-1)
}

func middleOf(step int32) float64 {
	return float64(math.Float32frombits(uint32(C.FIRST_STEP+step)<<C.STEP_SHIFT | 1<<(C.STEP_SHIFT-1)))
}
