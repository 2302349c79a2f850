package conformance

import (
	"math"

	"github.com/framepipe/framepipe/internal/frame"
)

// reference converts one sample at a time in float64, straight from the standards'
// formulas and with none of the product's plans or tables.
type reference struct {
	picture *frame.Picture
	in, out frame.Video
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

// weights spreads output sample i over the count samples of an input component.
func (r reference) weights(from, to, i, count int, vertical bool) map[int]float64 {
	scale := float64(r.in.Width) / float64(r.out.Width)
	if vertical {
		scale = float64(r.in.Height) / float64(r.out.Height)
	}
	inFirst, inSpacing := axis(r.in, from, vertical)
	outFirst, outSpacing := axis(r.out, to, vertical)
	centre, radius := (outFirst+float64(i)*outSpacing)*scale, max(inSpacing, outSpacing*scale)
	weights, total := map[int]float64{}, 0.0
	for k := range count {
		if weight := 1 - math.Abs(inFirst+float64(k)*inSpacing-centre)/radius; weight > 1e-9 {
			weights[k], total = weight, total+weight
		}
	}
	if total == 0 {
		return map[int]float64{count - 1: 1}
	}
	for k := range weights {
		weights[k] /= total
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

func (r reference) sample(component, x, y int) float64 {
	var values [3]float64
	for from := range r.in.Format.Components {
		width, height := r.in.ComponentSize(from)
		across := r.weights(from, component, x, width, false)
		for row, rowWeight := range r.weights(from, component, y, height, true) {
			for column, weight := range across {
				values[from] += rowWeight * weight * float64(r.picture.Sample(from, column, row))
			}
		}
		zero, extent := coding(r.in, from)
		values[from] = (values[from] - zero) / extent
	}

	red, green, blue := values[0], values[1], values[2]
	switch k := lumaWeights[r.in.Color.Matrix]; r.in.Format.Model {
	case frame.ModelGray:
		green, blue = red, red
	case frame.ModelYUV:
		red, blue = values[0]+2*(1-k[0])*values[2], values[0]+2*(1-k[1])*values[1]
		green = (values[0] - k[0]*red - k[1]*blue) / (1 - k[0] - k[1])
	}
	values = [3]float64{red, green, blue}
	if r.out.Format.Model != frame.ModelRGB {
		k, isYUV := lumaWeights[r.out.Color.Matrix]
		if !isYUV {
			k = lumaWeights[frame.MatrixBT601]
		}
		luma := k[0]*red + (1-k[0]-k[1])*green + k[1]*blue
		values = [3]float64{luma, (blue - luma) / (2 * (1 - k[1])), (red - luma) / (2 * (1 - k[0]))}
	}
	zero, extent := coding(r.out, component)
	return min(max(zero+extent*values[component], 0), 255)
}
