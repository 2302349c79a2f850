package conformance

import (
	"math"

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

// axis returns where sample 0 of a component lies and the distance to the next,
// in luma pixels from the picture's edge.
func axis(v frame.Video, component int, vertical bool) (first, spacing float64) {
	c := v.Format.Components[component]
	shift, cosited := c.ShiftX, v.Color.Siting != frame.SitingCenter
	if vertical {
		shift, cosited = c.ShiftY, v.Color.Siting == frame.SitingTopLeft
	}
	if spacing = math.Exp2(float64(shift)); cosited {
		return 0.5, spacing
	}
	return spacing / 2, spacing
}

// spread weighs the points, by their distance from a centre in units of radius.
func spread(centre, radius float64, points int, at func(int) float64, curve func(float64) float64) map[int]float64 {
	weights, total, closest := map[int]float64{}, 0.0, 0
	for k := range points {
		if weight := curve(math.Abs(at(k)-centre) / radius); math.Abs(weight) > 1e-9 {
			weights[k], total = weight, total+weight
		}
		if math.Abs(at(k)-centre) < math.Abs(at(closest)-centre) {
			closest = k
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

// weights spreads output sample i over the samples of an input component, along
// the stored axis that ends up as the output's vertical or horizontal one.
func (r reference) weights(from, to, i int, vertical bool) map[int]float64 {
	storedVertical := vertical != (r.Turn&frame.Transpose != 0)
	length, outLength, mirror := r.In.Width, r.Out.Width, frame.MirrorX
	count, rows := r.In.ComponentSize(from)
	if storedVertical {
		length, count = r.In.Height, rows
	}
	if vertical {
		outLength, mirror = r.Out.Height, frame.MirrorY
	}
	inFirst, inSpacing := axis(r.In, from, storedVertical)
	outFirst, outSpacing := axis(r.Out, to, vertical)
	sampleAt := func(k int) float64 {
		if r.Turn&mirror != 0 {
			return float64(length) - inFirst - float64(k)*inSpacing
		}
		return inFirst + float64(k)*inSpacing
	}
	scale, centre := float64(length)/float64(outLength), outFirst+float64(i)*outSpacing
	if length == outLength || r.Filter == convert.Bilinear && r.Out.Format.Subsampled() {
		return spread(centre*scale, max(inSpacing, outSpacing*scale), count, sampleAt, tent)
	}
	pixelAt := func(k int) float64 { return float64(k) + 0.5 }
	curve := map[convert.Filter]func(float64) float64{convert.Bilinear: tent, convert.Bicubic: keys}[r.Filter]
	weights := map[int]float64{}
	for outPixel, subsampling := range spread(centre, outSpacing, outLength, pixelAt, tent) {
		for inPixel, resizing := range spread(pixelAt(outPixel)*scale, max(1, scale), length, pixelAt, curve) {
			for k, interpolating := range spread(pixelAt(inPixel), inSpacing, count, sampleAt, tent) {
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
		if zero, extent = 16*unit, 219*unit; chroma {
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
