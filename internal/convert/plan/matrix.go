package plan

import "github.com/framepipe/framepipe/internal/frame"

// affine is a 3x3 matrix with a fourth column of offsets.
type affine [3][4]float64

// after returns the map that applies first, then a.
func (a affine) after(first affine) affine {
	var out affine
	for row := range out {
		out[row][3] = a[row][3]
		for column := range out[row] {
			for k := range first {
				out[row][column] += a[row][k] * first[k][column]
			}
		}
	}
	return out
}

// inverse inverts a matrix that has no offsets.
func (a affine) inverse() affine {
	cofactor := func(row, column int) float64 {
		return a[(row+1)%3][(column+1)%3]*a[(row+2)%3][(column+2)%3] - a[(row+1)%3][(column+2)%3]*a[(row+2)%3][(column+1)%3]
	}
	determinant := a[0][0]*cofactor(0, 0) + a[0][1]*cofactor(0, 1) + a[0][2]*cofactor(0, 2)
	var out affine
	for row := range out {
		for column := range out {
			out[column][row] = cofactor(row, column) / determinant
		}
	}
	return out
}

// colorMap takes source samples, scaled to 8 bits, to output samples.
func colorMap(in, out frame.Video) affine {
	return outputMap(out).after(toRGB(in).after(normalize(in)))
}

// outputMap takes R, G and B from 0 to 1 to output samples.
func outputMap(out frame.Video) affine {
	var quantize affine
	for i := range quantize {
		quantize[i][3], quantize[i][i] = levels(out, i)
	}
	return quantize.after(fromRGB(out))
}

func normalize(in frame.Video) affine {
	var a affine
	for i := range a {
		zero, extent := levels(in, i)
		a[i][i], a[i][3] = 1/extent, -zero/extent
	}
	return a
}

// levels returns the sample that stands for zero and the distance to one, both
// scaled to 8 bits.
func levels(v frame.Video, component int) (zero, extent float64) {
	chroma := v.Format.Model == frame.ModelYUV && component > 0
	full := 256 - 256/float64(int(1)<<v.Format.Depth)
	switch limited := v.Color.Range == frame.RangeLimited; {
	case chroma && limited:
		return 128, 224
	case chroma:
		return 128, full
	case limited:
		return 16, 219
	default:
		return 0, full
	}
}

var unchanged = affine{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}

func toRGB(in frame.Video) affine {
	switch in.Format.Model {
	case frame.ModelRGB:
		return unchanged
	case frame.ModelGray:
		return affine{{1}, {1}, {1}}
	}
	if in.Color.Matrix == frame.MatrixYCgCo {
		return affine{{1, -1, 1}, {1, 1, 0}, {1, -1, -1}}
	}
	red, blue := in.Color.Matrix.Weights()
	green := 1 - red - blue
	return affine{
		{1, 0, 2 * (1 - red)},
		{1, -2 * blue * (1 - blue) / green, -2 * red * (1 - red) / green},
		{1, 2 * (1 - blue), 0},
	}
}

// fromRGB gives gray BT.601's weights, as Pillow and OpenCV do.
func fromRGB(out frame.Video) affine {
	if out.Format.Model == frame.ModelRGB {
		return unchanged
	}
	if out.Color.Matrix == frame.MatrixYCgCo {
		return affine{{0.25, 0.5, 0.25}, {-0.25, 0.5, -0.25}, {0.5, 0, -0.5}}
	}
	red, blue := out.Color.Matrix.Weights()
	green := 1 - red - blue
	return affine{
		{red, green, blue},
		{-red / (2 * (1 - blue)), -green / (2 * (1 - blue)), 0.5},
		{0.5, -green / (2 * (1 - red)), -blue / (2 * (1 - red))},
	}
}
