package plan

// #include "deep.h"
import "C"

import (
	"image"
	"math"
	"slices"

	"github.com/framepipe/framepipe/internal/frame"
)

const weightBits = C.WEIGHT_BITS

// Plan is a compiled conversion. It does not change, so goroutines may share it.
type Plan struct {
	Spec
	// Identity says that the passes need not run, because their output would be their input.
	Identity bool
	Passes   []Pass
	// Matte and Tone are nil if the conversion has no such step.
	Matte *Matte
	Tone  *C.ToneMap
	// Deep is set for output of more than 8 bits. It replaces Matte, Tone and the targets' coefficients.
	Deep *C.DeepPlan
	// DeepTone is the tone map that goes with Deep, or nil.
	DeepTone *C.DeepCurves
	// Floats is set if floats are made of the passes' 8-bit output.
	Floats *FloatTable
}

// Matte is the background as one pixel of an RGBA input. Samples are blended
// with it before they are filtered, so that transparent colours do not bleed.
type Matte [4]uint16

// Pass writes the output components that have the same size: all of them, or luma in one pass and
// chroma in another. It resamples its sources to that size, and mixes them into its targets.
type Pass struct {
	Width, Height int
	// Covered is where the picture lies. The rest is padding.
	Covered image.Rectangle
	Sources []Source
	Targets []Target
}

// Source is an input component with its horizontal and vertical filters, in the stored picture's
// directions. The filters also mirror. Transposition comes last, as samples are written.
type Source struct {
	frame.Component
	Across, Down FilterBank
}

// Target is an output component, which is a weighted sum of the pass's sources.
type Target struct {
	frame.Component
	// Coefficients apply to the sources in order, or to the tone map's R, G and B.
	Coefficients [3]int16
	// Bias includes a half, for rounding.
	Bias    int32
	Padding uint8
}

// New compiles a conversion. The values must have passed Check, and are zero for plain pictures.
func New(spec Spec, values Values) *Plan {
	if spec.Out.Format.Depth > 8 {
		return newDeepPlan(spec, Values{DType: frame.Uint16})
	}
	if values.DType == frame.Uint16 || values.DType.IsFloat() && spec.In.Format.Depth > 8 {
		spec.Out.Shape = frame.Tensor{Shape: spec.Out.Shape, DType: values.DType}.Stored()
		return newDeepPlan(spec, values)
	}
	p := &Plan{Spec: spec, Identity: spec.isIdentity(), Matte: newMatte(spec)}
	if values.DType.IsFloat() {
		p.Floats = newFloatTable(spec.Out.Shape, values)
	}
	if spec.maps() {
		p.Tone = newToneMap(spec.In)
	}
	switch components := []int{0, 1, 2}; {
	case p.Identity:
	case spec.Out.Format.Subsampled():
		p.Passes = []Pass{newPass(spec, components[:1]), newPass(spec, components[1:])}
	default:
		p.Passes = []Pass{newPass(spec, components[:len(spec.Out.Format.Components)])}
	}
	return p
}

func newMatte(spec Spec) *Matte {
	if !spec.In.Format.Alpha || !spec.HasBackground() {
		return nil
	}
	var m Matte
	for i, c := range spec.In.Format.Components {
		m[c.Offset] = spec.BackgroundSample(i)
	}
	return &m
}

func fixed(coefficient float64) int16 {
	return int16(math.Round(coefficient * (1 << C.COEFFICIENT_BITS)))
}

// mixing returns the colour matrix for those output components, the columns of it that
// are not zero, and the input components that must be read to supply them.
func mixing(spec Spec, components []int) (colors affine, mixed, read []int) {
	all := []int{0, 1, 2}
	if spec.maps() {
		return colorMap(plainRGB, spec.Out), all, all[:len(spec.In.Format.Components)]
	}
	colors = colorMap(spec.In, spec.Out)
	for in := range spec.In.Format.Components {
		if slices.ContainsFunc(components, func(out int) bool { return fixed(colors[out][in]) != 0 }) {
			mixed = append(mixed, in)
		}
	}
	if mixed == nil { // Gray has constant chroma, but a pass needs a source.
		mixed = []int{0}
	}
	return colors, mixed, mixed
}

func newPass(spec Spec, components []int) Pass {
	lead := spec.Out.Format.Components[components[0]]
	p := Pass{Covered: spec.place().covered(lead)}
	p.Width, p.Height = spec.Out.ComponentSize(components[0])

	colors, mixed, read := mixing(spec, components)
	for _, in := range read {
		p.Sources = append(p.Sources, newSource(spec, in, lead))
	}
	for _, out := range components {
		t := Target{
			Component: spec.Out.Format.Components[out],
			Bias:      int32(math.Round((colors[out][3] + 0.5) * (1 << C.MIX_BITS))),
			Padding:   uint8(math.Round(spec.padLevel(out))),
		}
		for i, in := range mixed {
			t.Coefficients[i] = fixed(colors[out][in])
		}
		p.Targets = append(p.Targets, t)
	}
	if spec.hasFourthByte() {
		lead.Offset = frame.AlphaComponent
		p.Targets = append(p.Targets, Target{Component: lead, Bias: math.MaxUint8 << C.MIX_BITS, Padding: math.MaxUint8})
	}
	return p
}

// newSource resamples a component of the input onto the grid of one of the output's.
func newSource(spec Spec, component int, onto frame.Component) Source {
	s := Source{Component: spec.In.Format.Components[component]}
	placed, turned := spec.place(), spec.In.Turned(spec.Turn)
	covered := placed.covered(onto)
	x := axis{span: placed.across, first: covered.Min.X, end: covered.Max.X}
	y := axis{span: placed.down, first: covered.Min.Y, end: covered.Max.Y}
	x.toSubsampled, y.toSubsampled = spec.Out.Format.Subsampled(), spec.Out.Format.Subsampled()
	x.target, y.target = grids(onto, spec.Out.Color.Siting)

	across, down := &x, &y
	if spec.Transposes() {
		across, down = down, across
	}
	across.source, down.source = grids(s.Component, spec.In.Color.Siting)
	across.sourceCount, down.sourceCount = spec.In.ComponentSize(component)
	if spec.Turn&frame.MirrorX != 0 {
		x.mirror(turned.Width)
	}
	if spec.Turn&frame.MirrorY != 0 {
		y.mirror(turned.Height)
	}
	s.Across, s.Down = filterBankFor(*across, spec.Filter), filterBankFor(*down, spec.Filter)
	return s
}

func grids(c frame.Component, siting frame.Siting) (across, down grid) {
	return newGrid(c.ShiftX, siting != frame.SitingCenter), newGrid(c.ShiftY, siting == frame.SitingTopLeft)
}
