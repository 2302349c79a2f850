package plan

// #include "pixel.h"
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
		t.compressed[step] = C.float(middleOf(int32(C.light_step(C.float(c.compress(middle))))))
		t.system_gain[step] = C.float(c.systemGain(middle))
		t.encoded[step] = C.int(math.Round(c.encode(min(middle, 1)) * (255 << (C.SAMPLE_BITS - 8))))
	}
	t.encoded[0] = 0 // The first step also covers all darker light.
	return t
}

func middleOf(step int32) float64 {
	return float64(math.Float32frombits(uint32(C.FIRST_STEP+step)<<C.STEP_SHIFT | 1<<(C.STEP_SHIFT-1)))
}

// Luminances in cd/m².
const (
	// whiteNits is BT.2408's reference white, which serves as the SDR display's peak.
	whiteNits = 203
	// peakNits is HLG's nominal peak, and the peak that PQ is taken to have.
	peakNits = 1000
)

// curves are the stages from an input signal to an SDR signal. Display light is 1 at SDR's white.
type curves struct {
	light func(signal float64) float64
	// systemGain turns light of that luminance into display light.
	systemGain func(luminance float64) float64
	compress   func(light float64) float64
	encode     func(light float64) float64
}

var transfers = map[uint8]curves{
	frame.TransferPQ:    {func(s float64) float64 { return pqNits(s) / whiteNits }, noGain, rollOff, encodeBT1886},
	frame.TransferHLG:   {hlgScene, hlgGain, rollOff, encodeBT1886},
	frame.TransferBT709: {decodeBT1886, noGain, noRollOff, encodeBT1886},
	frame.TransferSRGB:  {decodeSRGB, noGain, noRollOff, encodeSRGB},
}

func noGain(float64) float64          { return 1 }
func noRollOff(light float64) float64 { return light }

func decodeBT1886(signal float64) float64 { return math.Pow(signal, 2.4) }
func encodeBT1886(light float64) float64  { return math.Pow(light, 1/2.4) }

func decodeSRGB(signal float64) float64 {
	if signal <= 0.04045 {
		return signal / 12.92
	}
	return math.Pow((signal+0.055)/1.055, 2.4)
}

func encodeSRGB(light float64) float64 {
	if light <= 0.0031308 {
		return light * 12.92
	}
	return 1.055*math.Pow(light, 1/2.4) - 0.055
}

// The constants of PQ and HLG, from BT.2100.
const (
	pqM1, pqM2       = 2610.0 / 16384, 2523.0 / 32
	pqC1, pqC2, pqC3 = 3424.0 / 4096, 2413.0 / 128, 2392.0 / 128
	pqTopNits        = 10000

	hlgA, hlgB, hlgC = 0.17883277, 0.28466892, 0.55991073
	hlgSystemGamma   = 1.2
)

func pqNits(signal float64) float64 {
	root := math.Pow(signal, 1/pqM2)
	return pqTopNits * math.Pow(max(root-pqC1, 0)/(pqC2-pqC3*root), 1/pqM1)
}

func pqSignal(nits float64) float64 {
	power := math.Pow(nits/pqTopNits, pqM1)
	return math.Pow((pqC1+pqC2*power)/(1+pqC3*power), pqM2)
}

func hlgScene(signal float64) float64 {
	if signal <= 0.5 {
		return signal * signal / 3
	}
	return (math.Exp((signal-hlgC)/hlgA) + hlgB) / 12
}

func hlgGain(luminance float64) float64 {
	return math.Pow(luminance, hlgSystemGamma-1) * peakNits / whiteNits
}

var pqPeak, pqWhite = pqSignal(peakNits), pqSignal(whiteNits)

// rollOff is BT.2390's EETF. On PQ's scale, light below a knee is kept, and a
// Hermite spline bends the rest so that the peak becomes white.
func rollOff(light float64) float64 {
	knee, signal := 1.5*pqWhite-0.5*pqPeak, pqSignal(light*whiteNits)
	if signal <= knee {
		return light
	}
	// With this knee, the spline comes down to one cube.
	left := max(0, (pqPeak-signal)/(pqPeak-knee))
	return pqNits(pqWhite-(pqWhite-knee)*left*left*left) / whiteNits
}

// gamut is the x and y of red, green and blue. White is always taken for D65.
type gamut [3][2]float64

var (
	bt709Gamut  = gamut{{0.640, 0.330}, {0.300, 0.600}, {0.150, 0.060}}
	bt2020Gamut = gamut{{0.708, 0.292}, {0.170, 0.797}, {0.131, 0.046}}
	p3Gamut     = gamut{{0.680, 0.320}, {0.265, 0.690}, {0.150, 0.060}}
)

// gamutOf takes untagged primaries for BT.2020, since only HDR is mapped without that tag.
func gamutOf(c frame.Color) gamut {
	switch {
	case c.Primaries == frame.PrimariesBT2020 || c.Primaries == frame.CodeUnspecified:
		return bt2020Gamut
	case c.WideGamut():
		return p3Gamut
	default:
		return bt709Gamut
	}
}

func (g gamut) toXYZ() affine {
	const whiteX, whiteY = 0.3127, 0.3290
	var primaries, scale affine
	for i, xy := range g {
		primaries[0][i], primaries[1][i], primaries[2][i] = xy[0], xy[1], 1-xy[0]-xy[1]
	}
	for i, row := range primaries.inverse() {
		scale[i][i] = (row[0]*whiteX + row[1]*whiteY + row[2]*(1-whiteX-whiteY)) / whiteY
	}
	return primaries.after(scale)
}
