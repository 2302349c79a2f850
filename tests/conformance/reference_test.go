package conformance

import (
	"cmp"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/framepipe/framepipe/internal/convert"
	"github.com/framepipe/framepipe/internal/frame"
)

// reference converts one sample at a time in float64, straight from the standards'
// formulas and with none of the product's plans or tables.
type reference struct {
	picture *frame.Picture
	convert.Spec
	// known keeps the weights, which a whole row or column shares.
	known map[[4]int]map[int]float64
}

func newReference(picture *frame.Picture, spec convert.Spec) reference {
	return reference{picture, spec, map[[4]int]map[int]float64{}}
}

var lumaWeights = map[frame.Matrix][2]float64{
	frame.MatrixBT601: {0.299, 0.114}, frame.MatrixBT709: {0.2126, 0.0722}, frame.MatrixBT2020: {0.2627, 0.0593},
}

// grid is a row of evenly spaced points, in luma pixels from the picture's edge.
type grid struct {
	first, spacing float64
	count          int
	// low and high bound the pixels that are in use. Only points that reach one of them are weighed.
	low, high float64
}

func pixels(count int) grid { return grid{0.5, 1, count, 0, float64(count)} }

func (g grid) at(k int) float64 { return g.first + float64(k)*g.spacing }

// samplesOf returns where a component's samples lie along a stored axis.
func samplesOf(v frame.Video, component int, vertical bool) grid {
	c := v.Format.Components[component]
	columns, rows := v.ComponentSize(component)
	shift, cosited, count, length := c.ShiftX, v.Color.Siting != frame.SitingCenter, columns, v.Width
	if vertical {
		shift, cosited, count, length = c.ShiftY, v.Color.Siting == frame.SitingTopLeft, rows, v.Height
	}
	spacing := math.Exp2(float64(shift))
	if cosited {
		return grid{0.5, spacing, count, 0, float64(length)}
	}
	return grid{spacing / 2, spacing, count, 0, float64(length)}
}

// spread weighs the points by their distance from a centre, in units of radius. No curve reaches beyond two.
func (g grid) spread(centre, radius float64, curve func(float64) float64) map[int]float64 {
	weights, total, step := map[int]float64{}, 0.0, math.Abs(g.spacing)
	closest, reach := min(max(int(math.Round((centre-g.first)/g.spacing)), 0), g.count-1), int(2*radius/step)+1
	for k := max(0, closest-reach); k <= min(g.count-1, closest+reach); k++ {
		inUse := g.at(k) > g.low+0.5-step && g.at(k) < g.high-0.5+step
		if weight := curve(math.Abs(g.at(k)-centre) / radius); inUse && math.Abs(weight) > 1e-9 {
			weights[k], total = weight, total+weight
		}
	}
	if total == 0 {
		return map[int]float64{closest: 1}
	}
	for k := range weights {
		weights[k] /= total
	}
	return weights
}

func tent(x float64) float64 { return max(0, 1-x) }

// keys is the cubic convolution kernel, with a = -0.5.
func keys(x float64) float64 {
	const a = -0.5
	switch {
	case x < 1:
		return (a+2)*x*x*x - (a+3)*x*x + 1
	case x < 2:
		return a*x*x*x - 5*a*x*x + 8*a*x - 4*a
	}
	return 0
}

// fitted says, along one axis of the upright picture, which part of the source fills which pixels of the output.
type fitted struct {
	from, length float64
	to, count    int
	// low and high are the whole pixels that the crop touches.
	low, high float64
}

// fit applies the crop and then the fit. Pixels are square.
func (r reference) fit(vertical bool) fitted {
	upright := r.In.Turned(r.Turn)
	region := cmp.Or(r.Region, convert.Region{Width: float64(upright.Width), Height: float64(upright.Height)})
	f, otherLength, otherCount := fitted{from: region.X, length: region.Width, count: r.Out.Width}, region.Height, r.Out.Height
	if vertical {
		f, otherLength, otherCount = fitted{from: region.Y, length: region.Height, count: r.Out.Height}, region.Width, r.Out.Width
	}
	f.low, f.high = math.Floor(f.from), math.Ceil(f.from+f.length-1e-9)

	// These are the sides that would keep the shape, each with the other side as it is.
	scale, otherScale := f.length/float64(f.count), otherLength/float64(otherCount)
	count, other := max(1, int(math.Round(f.length/otherScale))), max(1, int(math.Round(otherLength/scale)))
	switch {
	case count == f.count || other == otherCount:
	case r.Fit == convert.Crop && scale > otherScale:
		kept := otherScale * float64(f.count)
		f.from, f.length = f.from+(f.length-kept)/2, kept
	case r.Fit == convert.Pad && scale < otherScale:
		f.to, f.count = (f.count-count)/2, count
	}
	return f
}

// weights spreads output sample i over the samples of an input component, along the stored
// axis that ends up as the output's vertical or horizontal one. A sample in the padding has none.
func (r reference) weights(from, to, i int, vertical bool) map[int]float64 {
	in, out, f := samplesOf(r.In, from, vertical != (r.Turn&frame.Transpose != 0)), samplesOf(r.Out, to, vertical), r.fit(vertical)
	if step := int(out.spacing); (i+1)*step <= f.to || i*step >= f.to+f.count {
		return map[int]float64{}
	}
	inPixels, inSpacing := pixels(int(in.high)), in.spacing
	if r.Turn&map[bool]frame.Orientation{false: frame.MirrorX, true: frame.MirrorY}[vertical] != 0 {
		in.first, in.spacing = in.high-in.first, -in.spacing
	}
	in.low, in.high, inPixels.low, inPixels.high = f.low, f.high, f.low, f.high
	scale, centre := f.length/float64(f.count), out.at(i)-float64(f.to)
	if scale == 1 && f.from == math.Floor(f.from) || r.Filter == convert.Bilinear && r.Out.Format.Subsampled() {
		return in.spread(f.from+centre*scale, max(inSpacing, out.spacing*scale), tent)
	}

	curve := map[convert.Filter]func(float64) float64{convert.Bilinear: tent, convert.Bicubic: keys}[r.Filter]
	weights, outPixels := map[int]float64{}, pixels(f.count)
	for outPixel, subsampling := range outPixels.spread(centre, out.spacing, tent) {
		for inPixel, resizing := range inPixels.spread(f.from+outPixels.at(outPixel)*scale, max(1, scale), curve) {
			for k, interpolating := range in.spread(inPixels.at(inPixel), inSpacing, tent) {
				weights[k] += subsampling * resizing * interpolating
			}
		}
	}
	return weights
}

// coding returns the code of zero and the codes from there to one.
func coding(v frame.Video, component int) (zero, extent float64) {
	unit := math.Exp2(float64(v.Format.Depth - 8))
	chroma := v.Format.Model == frame.ModelYUV && component > 0
	zero, extent = 0, 256*unit-1
	if v.Color.Range == frame.RangeLimited {
		zero, extent = 16*unit, 219*unit
		if chroma {
			extent = 224 * unit
		}
	}
	if chroma {
		zero = 128 * unit
	}
	return zero, extent
}

func (r reference) knownWeights(from, to, i, direction int) map[int]float64 {
	key := [4]int{from, to, i, direction}
	if r.known[key] == nil {
		r.known[key] = r.weights(from, to, i, direction == 1)
	}
	return r.known[key]
}

// stored is one input sample, from 0 to 1 or about 0, in front of the background.
func (r reference) stored(component, x, y int) float64 {
	zero, extent := coding(r.In, component)
	value := (float64(r.picture.Sample(component, x, y)) - zero) / extent
	if !r.In.Format.Alpha || r.Background.A == 0 {
		return value
	}
	alpha := float64(r.picture.Sample(frame.AlphaComponent, x, y)) / (math.Exp2(float64(r.In.Format.Depth)) - 1)
	return alpha*value + (1-alpha)*float64([]uint8{r.Background.R, r.Background.G, r.Background.B}[component])/255
}

func (r reference) sample(component, x, y int) float64 {
	return r.coded(component, r.signals(component, x, y))
}

// bounds are the least and the most that an output sample can be, tone-mapped or not, when
// each signal may be so many levels off.
func (r reference) bounds(component, x, y int, levels float64) (low, high float64) {
	signals := r.signals(component, x, y)
	low, high = math.Inf(1), math.Inf(-1)
	// The first 8 are the corners around the signals, and the last is the signals themselves.
	for corner := range 9 {
		nudged := signals
		for i := 0; i < len(nudged) && corner < 8; i++ {
			nudged[i] += float64(corner>>i&1*2-1) * levels / 255
		}
		if r.ToneMap {
			nudged = toneReference(r.In.Color.Transfer, nudged)
		}
		low, high = min(low, r.coded(component, nudged)), max(high, r.coded(component, nudged))
	}
	return low, high
}

// checkSomeSamples compares the corners of a result, and places drawn at random, with the reference.
func checkSomeSamples(t *testing.T, spec convert.Spec, source, got *frame.Picture, levels float64) {
	t.Helper()
	random, exact := rand.New(rand.NewPCG(1, 1)), newReference(source, spec)
	for component := range got.Format.Components {
		width, height := got.ComponentSize(component)
		for i := range 40 {
			x, y := random.IntN(width), random.IntN(height)
			if i < 4 {
				x, y = i%2*(width-1), i/2*(height-1)
			}
			low, high := exact.bounds(component, x, y, levels)
			if sample := float64(got.Sample(component, x, y)); sample < low-1 || sample > high+1 {
				t.Fatalf("%+v: component %d at %d,%d is %v, want %.2f to %.2f", spec, component, x, y, sample, low, high)
			}
		}
	}
}

// signals are the input's R', G' and B' where an output sample lies.
func (r reference) signals(component, x, y int) [3]float64 {
	var values [3]float64
	for from := range r.In.Format.Components {
		across, down := r.knownWeights(from, component, x, 0), r.knownWeights(from, component, y, 1)
		if r.Turn&frame.Transpose != 0 {
			across, down = down, across
		}
		for row, rowWeight := range down {
			for column, weight := range across {
				values[from] += rowWeight * weight * r.stored(from, column, row)
			}
		}
	}

	red, green, blue := values[0], values[1], values[2]
	switch k := lumaWeights[r.In.Color.Matrix]; r.In.Format.Model {
	case frame.ModelGray:
		green, blue = red, red
	case frame.ModelYUV:
		red, blue = values[0]+2*(1-k[0])*values[2], values[0]+2*(1-k[1])*values[1]
		green = (values[0] - k[0]*red - k[1]*blue) / (1 - k[0] - k[1])
	}
	return [3]float64{red, green, blue}
}

// coded is an output sample of that R', G' and B'.
func (r reference) coded(component int, values [3]float64) float64 {
	red, green, blue := values[0], values[1], values[2]
	if r.Out.Format.Model != frame.ModelRGB {
		k, isYUV := lumaWeights[r.Out.Color.Matrix]
		if !isYUV {
			k = lumaWeights[frame.MatrixBT601]
		}
		luma := k[0]*red + (1-k[0]-k[1])*green + k[1]*blue
		values = [3]float64{luma, (blue - luma) / (2 * (1 - k[1])), (red - luma) / (2 * (1 - k[0]))}
	}
	zero, extent := coding(r.Out, component)
	return min(max(zero+extent*values[component], 0), 255)
}
