package plan

import (
	"math"
	"slices"
	"sync"
)

// Filter says how a picture is resized.
type Filter int

// The filters. All but Sparse are Pillow's of the same names.
const (
	Bilinear Filter = iota
	Bicubic
	Nearest
	// Sparse is bilinear over at most four samples each way, however much the picture shrinks. So it reads only a
	// part of a large picture, and aliases. It is for copies that are measured and not shown.
	Sparse
)

const sparseRadius = 2

// grid says where a component's samples lie on one axis, in luma pixels.
type grid struct{ first, spacing float64 }

func newGrid(shift int, cosited bool) grid {
	spacing := float64(int(1) << shift)
	if cosited {
		return grid{0.5, spacing}
	}
	return grid{spacing / 2, spacing}
}

func (g grid) position(sample int) float64    { return g.first + float64(sample)*g.spacing }
func (g grid) index(position float64) float64 { return (position - g.first) / g.spacing }

// axis is one direction of the upright picture, for one component of the source
// and one of the output.
type axis struct {
	span
	source      grid
	sourceCount int
	// mirrored says that source samples are counted from their stored end.
	mirrored bool
	target   grid
	// toSubsampled says that the output format has subsampled chroma.
	toSubsampled bool
	// first and end bound the output samples to make.
	first, end int
}

// mirror reverses a source of that many luma pixels. Chroma that sat on the left
// of its pixels now sits on the right.
func (a *axis) mirror(length int) {
	a.source.first, a.mirrored = float64(length)-a.source.position(a.sourceCount-1), true
}

// windows returns the input samples and weights of each output sample.
//
// Pillow's filters work on whole pixels, so a window combines three steps: upsampling the
// input's chroma, the filter, and subsampling the output's chroma. If nothing is resized, or
// a bilinear filter gives subsampled chroma, a single triangle filter is quicker and sharper.
func (a axis) windows(kind Filter) []window {
	low := max(0, int(math.Floor(a.source.index(float64(a.low)+0.5))))
	high := min(a.sourceCount, int(math.Ceil(a.source.index(float64(a.high)-0.5)))+1)
	scale, windows := a.scale(), make([]window, a.end-a.first)
	if kind == Sparse || kind == Bilinear && a.toSubsampled || scale == 1 && a.from == math.Floor(a.from) {
		radius := max(1, scale*a.target.spacing/a.source.spacing)
		if kind == Sparse {
			radius = min(radius, sparseRadius)
		}
		for i := range windows {
			position := a.from + (a.target.position(a.first+i)-float64(a.to))*scale
			windows[i] = triangle(a.source.index(position), radius, low, high)
		}
		return windows
	}
	pixels := a.pixelWindows(kind)
	for i := range windows {
		windows[i] = triangle(a.target.position(a.first+i)-float64(a.to)-0.5, a.target.spacing, 0, a.count).
			through(func(pixel int) window { return pixels[pixel] })
		if a.source.spacing > 1 {
			windows[i] = windows[i].through(func(pixel int) window {
				return triangle(a.source.index(float64(pixel)+0.5), 1, low, high)
			})
		}
	}
	return windows
}

// pixelWindows returns the input pixels and weights of each output pixel.
func (s span) pixelWindows(kind Filter) []window {
	scale, windows := s.scale(), make([]window, s.count)
	// Summed step by step as in Pillow, so that a tie falls on the same pixel.
	centre := s.from - float64(s.low) + scale/2
	for i := range windows {
		switch index := float64(s.low) + centre - 0.5; kind {
		case Bilinear:
			windows[i] = triangle(index, max(1, scale), s.low, s.high)
		case Bicubic:
			windows[i] = cubic(index, max(1, scale), s.low, s.high)
		case Nearest:
			windows[i] = window{min(s.low+int(centre), s.high-1), []float64{1}}
		}
		centre += scale
	}
	return windows
}

// window is the weights of consecutive samples. They are not normalised.
type window struct {
	start   int
	weights []float64
}

// newWindow samples a curve around a centre, clipped to the samples from low up to high.
func newWindow(centre, radius float64, low, high int, curve func(distance float64) float64) window {
	w := window{start: max(low, int(math.Ceil(centre-radius)))}
	w.weights = make([]float64, min(high-1, int(math.Floor(centre+radius)))+1-w.start)
	for i := range w.weights {
		w.weights[i] = curve(math.Abs(float64(w.start+i) - centre))
	}
	return w
}

func triangle(centre, radius float64, low, high int) window {
	centre = min(max(centre, float64(low)+0.5-radius), float64(high)-1.5+radius)
	return newWindow(centre, radius, low, high, func(distance float64) float64 { return 1 - distance/radius })
}

// cubic is the Catmull-Rom spline, stretched to that width.
func cubic(centre, width float64, low, high int) window {
	return newWindow(centre, 2*width, low, high, func(distance float64) float64 {
		x := distance / width
		if x < 1 {
			return (1.5*x-2.5)*x*x + 1
		}
		return -0.5 * (x - 1) * (x - 2) * (x - 2)
	})
}

func (w window) total() (total float64) {
	for _, weight := range w.weights {
		total += weight
	}
	return total
}

// through composes two filters, by replacing each sample with the window that it is
// made of. Those windows must start in ascending order.
func (w window) through(madeOf func(sample int) window) window {
	out := window{start: madeOf(w.start).start}
	for i, weight := range w.weights {
		part := madeOf(w.start + i)
		at, share := part.start-out.start, weight/part.total()
		out.weights = append(out.weights, make([]float64, max(0, at+len(part.weights)-len(out.weights)))...)
		for j, partWeight := range part.weights {
			out.weights[at+j] += share * partWeight
		}
	}
	return out
}

// FilterBank resamples one axis. Output i is the weighted sum of Taps input samples,
// from Starts[i] on. An output's weights add up to exactly one.
type FilterBank struct {
	Taps    int
	Starts  []int32
	weights []int16
}

type bankKey struct {
	axis
	kind Filter
}

// recentBanks saves short clips of one size from working out the same filters, which takes nearly half as long as converting 16 frames.
var recentBanks = struct {
	sync.Mutex
	banks map[bankKey]FilterBank
}{banks: map[bankKey]FilterBank{}}

// filterBankFor returns a bank that other plans may share.
func filterBankFor(a axis, kind Filter) FilterBank {
	const mostBanks, mostWeights = 32, 1 << 14
	key := bankKey{a, kind}
	recentBanks.Lock()
	f, found := recentBanks.banks[key]
	recentBanks.Unlock()
	if found {
		return f
	}
	if f = newFilterBank(a, kind); len(f.weights) <= mostWeights {
		recentBanks.Lock()
		defer recentBanks.Unlock()
		if len(recentBanks.banks) == mostBanks {
			clear(recentBanks.banks)
		}
		recentBanks.banks[key] = f
	}
	return f
}

// newFilterBank rounds the windows' weights, and gives all the same number of taps.
func newFilterBank(a axis, kind Filter) FilterBank {
	windows := a.windows(kind)
	starts, rows := make([]int, len(windows)), make([][]int16, len(windows))
	f := FilterBank{Starts: make([]int32, len(windows))}
	for i, w := range windows {
		starts[i], rows[i] = w.rounded()
		if a.mirrored {
			starts[i] = a.sourceCount - starts[i] - len(rows[i])
			slices.Reverse(rows[i])
		}
		f.Taps = max(f.Taps, len(rows[i]))
	}
	f.weights = make([]int16, len(rows)*f.Taps)
	for i, row := range rows {
		start := min(starts[i], a.sourceCount-f.Taps)
		f.Starts[i] = int32(start)
		copy(f.WeightsOf(i)[starts[i]-start:], row)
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

// WeightsOf returns the weights of output i. Those of later outputs follow in memory.
func (f *FilterBank) WeightsOf(i int) []int16 { return f.weights[i*f.Taps:][:f.Taps] }

// Reach returns the range of source samples that the filter reads.
func (f *FilterBank) Reach() (first, end int) {
	return int(slices.Min(f.Starts)), int(slices.Max(f.Starts)) + f.Taps
}

// Copies reports whether the outputs are consecutive source samples.
func (f *FilterBank) Copies() bool {
	for i, start := range f.Starts {
		if start != f.Starts[0]+int32(i) {
			return false
		}
	}
	return f.Taps == 1
}
