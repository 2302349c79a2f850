package convert

// #include "deep.h"
import "C"

import (
	"math"

	"github.com/framepipe/framepipe/internal/frame"
)

type deepSteps = C.DeepPlan

// deep is what follows the filters where the output has more than 8 bits.
type deep struct {
	*deepSteps
	// curves is nil without a tone map.
	curves *C.DeepCurves
}

// newDeepPlan takes a spec whose output has the format that is stored.
func newDeepPlan(spec Spec, values Values) *plan {
	bits := spec.In.Bits()
	d := &deep{deepSteps: &deepSteps{shift: C.int(spec.In.Format.Depth - bits), mask: 1<<bits - 1}}
	// With the source's own top, a float of a sample that nothing has changed is rounded only once.
	d.top = C.float(d.mask)
	switch {
	case values.DType == frame.Float16:
		d._type = C.DEEP_FLOAT16
	case values.DType == frame.Float32:
		d._type = C.DEEP_FLOAT32
	case spec.Out.Format == frame.Gray16BE:
		d._type = C.DEEP_UINT16_BE
	}
	if KeepsCodes(spec.In, spec.Out.Format) {
		spec.In.Color.Range, spec.Out.Color.Range, spec.ToneMap = frame.RangeFull, frame.RangeFull, false
	} else if !values.DType.IsFloat() {
		d.top = math.MaxUint16
	}

	// The maps work on a scale of 8 bits. The sums are on the source's, and the samples reach top.
	coded := spec
	coded.In.Format, coded.Out.Format = atDepth(spec.In.Format, bits), atDepth(spec.Out.Format, 8)
	components := []int{0, 1, 2}[:len(spec.Out.Format.Components)]
	colors, mixed, _ := mixing(coded, components)
	unit, toTop := math.Ldexp(1, 8-bits-2*weightBits), float64(d.top)/255
	if spec.maps() {
		d.addToneMap(coded.In, unit)
		unit = 255
	}
	for i, c := range spec.Out.Format.Components {
		t, channel := &d.targets[i], c.Plane+c.Offset
		t.mix, t.black = deepRow(colors[i], mixed, unit, toTop), C.float(outputMap(coded.Out)[i][3]*toTop)
		if values.DType.IsFloat() {
			t.scale, t.offset = C.float(1/values.Std[channel]), C.float(-values.Mean[channel]/values.Std[channel])
		}
	}
	return &plan{Spec: spec, identity: spec.Identity(), deep: d, passes: []pass{newPass(coded, components)}}
}

// KeepsCodes reports whether a conversion gives the source's own values, whatever their range and transfer.
// Gray of 16 bits is mostly a measurement, such as depth, and not a picture.
func KeepsCodes(in frame.Video, out *frame.Format) bool {
	return in.IsGray() && (out == frame.Gray16 || out == frame.Gray16BE)
}

func atDepth(format *frame.Format, depth int) *frame.Format {
	other := *format
	other.Depth = depth
	return &other
}

// deepRow is a row of a map for those of its inputs, each counted in unit, with its result scaled.
func deepRow(row [4]float64, inputs []int, unit, scale float64) C.DeepRow {
	r := C.DeepRow{bias: C.float(row[3] * scale)}
	for i, in := range inputs {
		r.coefficients[i] = C.float(row[in] * unit * scale)
	}
	return r
}

func (d *deep) addToneMap(in frame.Video, unit float64) {
	toXYZ, primaries := lightMaps(in.Color)
	for i, row := range colorMap(in, plainRGB) {
		d.to_signal[i], d.luminance[i] = deepRow(row, []int{0, 1, 2}, unit, 1.0/255), C.float(toXYZ[1][i])
		for j := range d.primaries[i] {
			d.primaries[i][j] = C.float(primaries[i][j])
		}
	}
	d.curves = deepCurves(in.Color.Transfer)
}

var deepCurves = perTransfer(func(c curves) *C.DeepCurves {
	t := new(C.DeepCurves)
	for step := range t.light {
		x := float64(math.Float32frombits(uint32(C.CURVE_START + step<<C.STEP_SHIFT)))
		t.light[step], t.encoded[step] = C.float(c.light(min(x, 1))), C.float(c.encode(min(x, 1)))
		t.system_gain[step], t.compressed[step] = C.float(c.systemGain(x)), C.float(c.compress(x))
	}
	t.light[0], t.encoded[0] = 0, 0 // they stand for everything darker too
	return t
})
