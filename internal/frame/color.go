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
	MatrixYCgCo       Matrix = 8
	MatrixBT2020      Matrix = 9
)

// MatrixFromCode reads an H.273 code. The matrix may fail Check: a wrong tag has
// to reach the stage that can override it.
func MatrixFromCode(code int) Matrix {
	switch code {
	case 3: // reserved, and written by encoders that mean nothing by it
		return MatrixUnspecified
	case 5: // BT.470 BG has BT.601's weights
		return MatrixBT601
	}
	return Matrix(code)
}

// Check refuses a matrix that cannot be converted.
func (m Matrix) Check() error {
	if m > MatrixBT2020 {
		return fmt.Errorf("colour matrix %d of H.273 is not supported; if the tag is wrong, set colorconv's matrix", m)
	}
	return nil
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

// The H.273 codes of the primaries that conversions tell apart.
const (
	PrimariesBT709     = 1
	PrimariesBT2020    = 9
	PrimariesDCIP3     = 11
	PrimariesDisplayP3 = 12
)

// The H.273 codes of the transfers that conversions tell apart.
const (
	TransferBT709 = 1
	TransferSRGB  = 13
	TransferPQ    = 16
	TransferHLG   = 18
)

// Color says how to read a picture's samples.
type Color struct {
	Matrix Matrix
	Range  Range
	Siting Siting
	// Primaries and Transfer are H.273 codes.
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
func (c Color) HDR() bool { return c.Transfer == TransferPQ || c.Transfer == TransferHLG }

// WideGamut reports whether the primaries are BT.2020's or P3's.
func (c Color) WideGamut() bool {
	return c.Primaries == PrimariesBT2020 || c.Primaries == PrimariesDCIP3 || c.Primaries == PrimariesDisplayP3
}

// NeedsMapping reports whether a reader that ignores tags would show wrong colours
// even with the right matrix.
func (c Color) NeedsMapping() bool { return c.HDR() || c.WideGamut() }

// Mapped returns the colour as it is once mapped to SDR with BT.709 primaries.
func (c Color) Mapped() Color {
	c.Primaries = PrimariesBT709
	if c.Transfer != TransferSRGB {
		c.Transfer = TransferBT709
	}
	if c.Matrix == MatrixBT2020 {
		c.Matrix = MatrixBT709
	}
	return c
}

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
