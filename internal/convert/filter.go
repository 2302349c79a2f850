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

// newFilter rounds the windows' weights, and gives all the same number of taps.
func newFilter(a axis, kind Filter) filter {
	windows := a.windows(kind)
	starts, rows := make([]int, len(windows)), make([][]int16, len(windows))
	f := filter{starts: make([]int32, len(windows))}
	for i, w := range windows {
		starts[i], rows[i] = w.rounded()
		if a.mirrored {
			starts[i] = a.sourceCount - starts[i] - len(rows[i])
			slices.Reverse(rows[i])
		}
		f.taps = max(f.taps, len(rows[i]))
	}
	f.weights = make([]int16, len(rows)*f.taps)
	for i, row := range rows {
		start := min(starts[i], a.sourceCount-f.taps)
		f.starts[i] = int32(start)
		copy(f.weightsOf(i)[starts[i]-start:], row)
	}
	return f
}

// rounded returns the non-zero weights, and the first one's index.
func (w window) rounded() (start int, weights []int16) {
	// Rounding the running sum, not each weight, keeps a flat picture flat.
	weights = make([]int16, 0, len(w.weights))
	total, sum, given := w.total(), 0.0, 0
	for _, weight := range w.weights {
		sum += weight
		reached := int(math.Round(sum / total * (1 << weightBits)))
		weights, given = append(weights, int16(reached-given)), reached
	}

	for weights[len(weights)-1] == 0 {
		weights = weights[:len(weights)-1]
	}
	lead := slices.IndexFunc(weights, func(w int16) bool { return w != 0 })
	return w.start + lead, weights[lead:]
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

// weightOn is what one output takes of one source sample.
func (f *filter) weightOn(output, sample int) int {
	if tap := sample - int(f.starts[output]); tap >= 0 && tap < f.taps {
		return int(f.weightsOf(output)[tap])
	}
	return 0
}
