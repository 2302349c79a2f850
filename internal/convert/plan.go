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
	passes   []pass
}

// pass writes the output components that share one grid: all of them, or luma
// and then chroma. It resamples sources onto the grid and mixes them.
type pass struct {
	width, height int
	// covered is where the picture lies; the rest of the grid is black.
	covered image.Rectangle
	sources []source
	targets []target
}

type source struct {
	frame.Component
	across, down filter
}

type target struct {
	frame.Component
	// coefficients go with the pass's sources, in order.
	coefficients [3]int16
	// bias includes the half that rounds.
	bias  int32
	black uint8
}

func newPlan(spec Spec) *plan {
	p := &plan{Spec: spec, identity: spec.Identity()}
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

func newPass(spec Spec, components []int) pass {
	placed, lead := spec.place(), spec.Out.Format.Components[components[0]]
	p := pass{covered: placed.covered(lead)}
	p.width, p.height = spec.Out.ComponentSize(components[0])

	colors := colorMap(spec.In, spec.Out)
	coefficient := func(out, in int) int16 { return int16(math.Round(colors[out][in] * (1 << coefficientBits))) }
	var used []int
	for in := range spec.In.Format.Components {
		if slices.ContainsFunc(components, func(out int) bool { return coefficient(out, in) != 0 }) {
			used = append(used, in)
		}
	}
	if used == nil { // the chroma of gray is all bias
		used = []int{0}
	}

	toX, toY := grids(lead, spec.Out.Color.Siting)
	for _, in := range used {
		s := source{Component: spec.In.Format.Components[in]}
		fromX, fromY := grids(s.Component, spec.In.Color.Siting)
		width, height := spec.In.ComponentSize(in)
		s.across = newFilter(placed.across, fromX, width, toX, p.covered.Min.X, p.covered.Max.X)
		s.down = newFilter(placed.down, fromY, height, toY, p.covered.Min.Y, p.covered.Max.Y)
		p.sources = append(p.sources, s)
	}
	for _, out := range components {
		t := target{
			Component: spec.Out.Format.Components[out],
			bias:      int32(math.Round((colors[out][3] + 0.5) * (1 << mixBits))),
			black:     uint8(outputMap(spec.Out)[out][3]),
		}
		for i, in := range used {
			t.coefficients[i] = coefficient(out, in)
		}
		p.targets = append(p.targets, t)
	}
	return p
}

func grids(c frame.Component, siting frame.Siting) (across, down grid) {
	return newGrid(c.ShiftX, siting != frame.SitingCenter), newGrid(c.ShiftY, siting == frame.SitingTopLeft)
}
