package convert

import "math"

// window weighs consecutive samples. Only the weights' shares of their total count.
type window struct {
	start   int
	weights []float64
}

// newWindow samples a curve around a centre, as far as it lies from low up to high.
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

// through replaces each sample with the window that it is made of. Later samples'
// windows may not start earlier.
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
