package convert

import (
	"math"
	"slices"
)

// filter resamples one axis: output i is the sum of the taps source samples from
// starts[i] on, each times its weight. An output's weights add up to exactly one.
type filter struct {
	taps    int
	starts  []int32
	weights []int16
}

// grid says where a component's samples lie on one axis, in luma pixels.
type grid struct{ first, spacing float64 }

func newGrid(shift int, cosited bool) grid {
	spacing := float64(int(1) << shift)
	if cosited {
		return grid{0.5, spacing}
	}
	return grid{spacing / 2, spacing}
}

// newFilter makes the outputs from first up to end with a triangle that widens
// as the picture shrinks, which is what Pillow calls bilinear.
func newFilter(s span, source grid, sourceCount int, target grid, first, end int) filter {
	scale := s.length / float64(s.count)
	radius := max(1, scale*target.spacing/source.spacing)
	starts, rows := make([]int, end-first), make([][]int16, end-first)
	f := filter{starts: make([]int32, end-first)}
	for i := range rows {
		position := s.from + (target.first+float64(first+i)*target.spacing-float64(s.to))*scale
		starts[i], rows[i] = triangle((position-source.first)/source.spacing, radius, sourceCount)
		f.taps = max(f.taps, len(rows[i]))
	}
	f.weights = make([]int16, len(rows)*f.taps)
	for i, row := range rows {
		start := min(starts[i], sourceCount-f.taps)
		f.starts[i] = int32(start)
		copy(f.weightsOf(i)[starts[i]-start:], row)
	}
	return f
}

// triangle returns the non-zero weights around a centre, and the first one's index.
func triangle(centre, radius float64, count int) (start int, weights []int16) {
	centre = min(max(centre, 0.5-radius), float64(count)-1.5+radius)
	start = max(0, int(math.Ceil(centre-radius)))
	last := min(count-1, int(math.Floor(centre+radius)))
	height := func(i int) float64 { return 1 - math.Abs(float64(i)-centre)/radius }

	total := 0.0
	for i := start; i <= last; i++ {
		total += height(i)
	}
	// Rounding the running sum, not each weight, keeps a flat picture flat.
	weights = make([]int16, 0, last-start+1)
	sum, given := 0.0, 0
	for i := start; i <= last; i++ {
		sum += height(i)
		reached := int(math.Round(sum / total * (1 << weightBits)))
		weights, given = append(weights, int16(reached-given)), reached
	}

	for weights[len(weights)-1] == 0 {
		weights = weights[:len(weights)-1]
	}
	lead := slices.IndexFunc(weights, func(w int16) bool { return w != 0 })
	return start + lead, weights[lead:]
}

func (f *filter) weightsOf(i int) []int16 { return f.weights[i*f.taps:][:f.taps] }

// reach is the range of source samples that the filter reads.
func (f *filter) reach() (first, end int) {
	return int(slices.Min(f.starts)), int(slices.Max(f.starts)) + f.taps
}

// copies reports whether the outputs are consecutive source samples.
func (f *filter) copies() bool {
	for i, start := range f.starts {
		if start != f.starts[0]+int32(i) {
			return false
		}
	}
	return f.taps == 1
}
