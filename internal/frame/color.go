package frame

import "fmt"

// Matrix is a YUV matrix, by its ITU-T H.273 code.
type Matrix uint8

// The matrices that can be converted.
const (
	MatrixRGB         Matrix = 0
	MatrixBT709       Matrix = 1
	MatrixUnspecified Matrix = 2
	MatrixFCC         Matrix = 4
	MatrixBT601       Matrix = 6
	MatrixSMPTE240M   Matrix = 7
	MatrixBT2020      Matrix = 9
)

// MatrixFromCode maps an H.273 code to a matrix that can be converted.
func MatrixFromCode(code int) (Matrix, error) {
	switch m := Matrix(code); m {
	case MatrixRGB, MatrixBT709, MatrixUnspecified, MatrixFCC, MatrixBT601, MatrixSMPTE240M, MatrixBT2020:
		return m, nil
	case 3: // reserved, and written by encoders that mean nothing by it
		return MatrixUnspecified, nil
	case 5: // BT.470 BG has BT.601's weights
		return MatrixBT601, nil
	}
	return 0, fmt.Errorf("colour matrix %d of H.273 is not supported", code)
}

// Weights returns the shares of red and of blue in luma.
func (m Matrix) Weights() (red, blue float64) {
	switch m {
	case MatrixBT709:
		return 0.2126, 0.0722
	case MatrixBT2020:
		return 0.2627, 0.0593
	case MatrixFCC:
		return 0.30, 0.11
	case MatrixSMPTE240M:
		return 0.212, 0.087
	default:
		return 0.299, 0.114
	}
}

// Range says which sample values are black and white.
type Range uint8

// The ranges.
const (
	RangeUnspecified Range = iota
	RangeLimited
	RangeFull
)

// Siting says where a subsampled chroma sample sits among its luma samples.
type Siting uint8

// The sitings.
const (
	SitingUnspecified Siting = iota
	SitingLeft
	SitingCenter
	SitingTopLeft
)

// CodeUnspecified is H.273's code for untagged primaries or transfer.
const CodeUnspecified = 2

// Color says how to read a picture's samples.
type Color struct {
	Matrix Matrix
	Range  Range
	Siting Siting
	// Primaries and Transfer are H.273 codes. They are carried, not converted.
	Primaries, Transfer uint8
}

// Untagged is the colour of a picture that says nothing about itself.
var Untagged = Color{Matrix: MatrixUnspecified, Primaries: CodeUnspecified, Transfer: CodeUnspecified}

// ForJPEG returns c with the YUV that every JPEG reader assumes.
func (c Color) ForJPEG() Color {
	c.Matrix, c.Range, c.Siting = MatrixBT601, RangeFull, SitingCenter
	return c
}

// HDR reports whether the transfer is PQ or HLG.
func (c Color) HDR() bool { return c.Transfer == 16 || c.Transfer == 18 }

// Resolve fills in what the tags leave open, as players do, and gives what does
// not apply to the shape one fixed value, so that colours can be compared.
func (c Color) Resolve(s Shape) Color {
	yuv := s.Format.Model == ModelYUV
	switch {
	case !yuv:
		c.Matrix = MatrixRGB
	case c.Matrix != MatrixUnspecified && c.Matrix != MatrixRGB:
	case s.Height > 576:
		c.Matrix = MatrixBT709
	default:
		c.Matrix = MatrixBT601
	}
	if c.Range == RangeUnspecified {
		c.Range = RangeFull
		if yuv {
			c.Range = RangeLimited
		}
	}
	if !s.Format.Subsampled() {
		c.Siting = SitingCenter
	} else if c.Siting == SitingUnspecified {
		c.Siting = SitingLeft
	}
	return c
}
