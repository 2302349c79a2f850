package plan

// #include "deep.h"
import "C"

import (
	"math"

	"github.com/framepipe/framepipe/internal/frame"
)

// newDeepPlan compiles a conversion to more than 8 bits. For a tensor, the spec has its Stored shape.
func newDeepPlan(spec Spec, values Values) *Plan {
	bits := spec.In.Bits()
	d := &C.DeepPlan{shift: C.int(spec.In.Format.Depth - bits), mask: 1<<bits - 1}
	// Keeping the input's scale means that an unchanged sample is rounded only once on its way to a float.
	d.top = C.float(d.mask)
	switch {
	case values.DType == frame.Float16:
		d._type = C.DEEP_FLOAT16
	case values.DType == frame.Float32:
		d._type = C.DEEP_FLOAT32
	case spec.Out.Format == frame.Gray16BE:
		d._type = C.DEEP_UINT16_BE
	}
	if spec.KeepsCodes() {
		spec.In.Color.Range, spec.Out.Color.Range, spec.ToneMap = frame.RangeFull, frame.RangeFull, false
	} else if !values.DType.IsFloat() {
		d.top = math.MaxUint16
	}

	// The colour matrices are on a scale of 8 bits. unit brings the filters' sums to that scale, and toTop leaves it.
	coded := spec
	coded.In.Format, coded.Out.Format = atDepth(spec.In.Format, bits), atDepth(spec.Out.Format, 8)
	components := []int{0, 1, 2}[:len(spec.Out.Format.Components)]
	colors, mixed, _ := mixing(coded, components)
	unit, toTop := math.Ldexp(1, 8-bits-2*weightBits), float64(d.top)/255
	p := &Plan{Spec: spec, Identity: spec.isIdentity(), Deep: d, Passes: []Pass{newPass(coded, components)}}
	if spec.maps() {
		setToneMatrices(d, coded.In, unit)
		p.DeepTone, unit = deepCurves(spec.In.Color.Transfer), 255
	}
	for i, c := range spec.Out.Format.Components {
		t, channel := &d.targets[i], c.Plane+c.Offset
		t.mix, t.padding = deepRow(colors[i], mixed, unit, toTop), C.float(coded.padLevel(i)*toTop)
		if values.DType.IsFloat() {
			t.scale, t.offset = C.float(1/values.Std[channel]), C.float(-values.Mean[channel]/values.Std[channel])
		}
	}
	return p
}

func atDepth(format *frame.Format, depth int) *frame.Format {
	other := *format
	other.Depth = depth
	return &other
}

// deepRow picks those columns of a matrix's row, for inputs multiplied by unit and a result multiplied by scale.
func deepRow(row [4]float64, inputs []int, unit, scale float64) C.DeepRow {
	r := C.DeepRow{bias: C.float(row[3] * scale)}
	for i, in := range inputs {
		r.coefficients[i] = C.float(row[in] * unit * scale)
	}
	return r
}

func setToneMatrices(d *C.DeepPlan, in frame.Video, unit float64) {
	toXYZ, primaries := lightMaps(in.Color)
	for i, row := range colorMap(in, plainRGB) {
		d.to_signal[i], d.luminance[i] = deepRow(row, []int{0, 1, 2}, unit, 1.0/255), C.float(toXYZ[1][i])
		for j := range d.primaries[i] {
			d.primaries[i][j] = C.float(primaries[i][j])
		}
	}
}

var deepCurves = perTransfer(func(c curves) *C.DeepCurves {
	t := new(C.DeepCurves)
	for step := range t.light {
		x := float64(math.Float32frombits(uint32(C.CURVE_START + step<<C.STEP_SHIFT)))
		t.light[step], t.encoded[step] = C.float(c.light(min(x, 1))), C.float(c.encode(min(x, 1)))
		t.system_gain[step], t.compressed[step] = C.float(c.systemGain(x)), C.float(c.compress(x))
	}
	t.light[0], t.encoded[0] = 0, 0 // The first point also covers all darker light.
	return t
})
