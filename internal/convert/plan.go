package convert

// #include "arithmetic.h"
import "C"

import (
	"image"
	"math"
	"slices"

	"github.com/framepipe/framepipe/internal/frame"
)

const (
	sampleBits      = C.SAMPLE_BITS
	weightBits      = C.WEIGHT_BITS
	coefficientBits = C.COEFFICIENT_BITS
	mixBits         = C.MIX_BITS
)

// plan is a conversion reduced to integers.
type plan struct {
	Spec
	identity bool
	// matte and tone are nil where the conversion has no such step.
	matte  *matte
	tone   *toneMap
	passes []pass
	// deep is nil where the output is 8-bit. Otherwise it takes the place of those two, and of the targets' mixing.
	deep *deep
}

// matte is the background as one pixel of the source, which has alpha. Samples
// are laid on it before they are filtered, so that hidden colours stay hidden.
type matte [4]uint16

// pass writes the output components that share one grid: all of them, or luma
// and then chroma. It resamples sources onto the grid and mixes them.
type pass struct {
	width, height int
	// covered is where the picture lies; the rest of the grid is black.
	covered image.Rectangle
	sources []source
	targets []target
}

// source is a component with its filters, across and down the picture as it is
// stored. They do the mirroring; a transposition comes last, as samples are written.
type source struct {
	frame.Component
	across, down filter
}

type target struct {
	frame.Component
	// coefficients go with the pass's sources in order, or with the tone map's R, G and B.
	coefficients [3]int16
	// bias includes the half that rounds.
	bias  int32
	black uint8
}

func (p *plan) transposes() bool { return p.Turn&frame.Transpose != 0 }

func newPlan(spec Spec) *plan {
	p := &plan{Spec: spec, identity: spec.Identity(), matte: newMatte(spec)}
	if spec.maps() {
		p.tone = newToneMap(spec.In)
	}
	groups := [][]int{{0, 1, 2}}
	if spec.Out.Format.Subsampled() {
		groups = [][]int{{0}, {1, 2}}
	} else if spec.Out.Format.Model == frame.ModelGray {
		groups = [][]int{{0}}
	}
	for _, components := range groups {
		p.passes = append(p.passes, newPass(spec, components))
	}
	return p
}

func newMatte(spec Spec) *matte {
	if !spec.In.Format.Alpha || !spec.hasBackground() {
		return nil
	}
	var m matte
	for i, c := range spec.In.Format.Components {
		m[c.Offset] = spec.backgroundSample(i)
	}
	return &m
}

func fixed(coefficient float64) int16 { return int16(math.Round(coefficient * (1 << coefficientBits))) }

// mixing returns the map that ends a pass, which of its inputs the pass needs,
// and the source components that those come from.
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
	if mixed == nil { // the chroma of gray is all bias
		mixed = []int{0}
	}
	return colors, mixed, mixed
}

func newPass(spec Spec, components []int) pass {
	lead := spec.Out.Format.Components[components[0]]
	p := pass{covered: spec.place().covered(lead)}
	p.width, p.height = spec.Out.ComponentSize(components[0])

	colors, mixed, read := mixing(spec, components)
	for _, in := range read {
		p.sources = append(p.sources, newSource(spec, in, lead))
	}
	for _, out := range components {
		t := target{
			Component: spec.Out.Format.Components[out],
			bias:      int32(math.Round((colors[out][3] + 0.5) * (1 << mixBits))),
			black:     uint8(outputMap(spec.Out)[out][3]),
		}
		for i, in := range mixed {
			t.coefficients[i] = fixed(colors[out][in])
		}
		p.targets = append(p.targets, t)
	}
	return p
}

// newSource resamples a component of the input onto the grid of one of the output's.
func newSource(spec Spec, component int, onto frame.Component) source {
	s := source{Component: spec.In.Format.Components[component]}
	placed, turned := spec.place(), spec.In.Turned(spec.Turn)
	covered := placed.covered(onto)
	x := axis{span: placed.across, first: covered.Min.X, end: covered.Max.X}
	y := axis{span: placed.down, first: covered.Min.Y, end: covered.Max.Y}
	x.toSubsampled, y.toSubsampled = spec.Out.Format.Subsampled(), spec.Out.Format.Subsampled()
	x.target, y.target = grids(onto, spec.Out.Color.Siting)

	across, down := &x, &y
	if spec.Turn&frame.Transpose != 0 {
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
	s.across, s.down = newFilter(*across, spec.Filter), newFilter(*down, spec.Filter)
	return s
}

func grids(c frame.Component, siting frame.Siting) (across, down grid) {
	return newGrid(c.ShiftX, siting != frame.SitingCenter), newGrid(c.ShiftY, siting == frame.SitingTopLeft)
}
