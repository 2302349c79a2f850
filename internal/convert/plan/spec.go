// Package plan compiles a conversion into the filter weights, coefficients and tables that the
// CPU code and the CUDA kernels run. Its headers fix their rounding, so that all give the same bytes.
package plan

import (
	"image"
	"image/color"
	"math"

	"github.com/framepipe/framepipe/internal/frame"
)

// Spec describes a conversion. Both colours must be resolved.
type Spec struct {
	In, Out frame.Video
	// Turn is applied first. The videos' own orientations are not looked at.
	Turn frame.Orientation
	// Region is the part of the turned picture to keep; the zero value is all of it.
	Region Region
	// Fit applies where that part and the output differ in display aspect ratio.
	Fit    Fit
	Filter Filter
	// Inner, unless zero, is the picture's size in the middle of the output, in place of Fit.
	Inner image.Point
	// NoUpscale pads a picture that Fit would enlarge.
	NoUpscale bool
	// PadColor fills the output around the picture. Its alpha is ignored.
	PadColor color.RGBA
	// ToneMap makes SDR with BT.709 primaries of an input that needs mapping.
	ToneMap bool
	// Background shows through an input with alpha. Unless it is opaque itself,
	// alpha is ignored.
	Background color.RGBA
}

func (s Spec) maps() bool { return s.ToneMap && s.In.Color.NeedsMapping() }

// InPlace reports whether every pixel stays where it is, and is converted by a matrix alone.
func (s Spec) InPlace() bool { return !s.Moves() && !s.maps() }

// hasFourthByte reports whether the output's pixels end in alpha or padding, which is written as 255.
func (s Spec) hasFourthByte() bool { return s.Out.Format.Components[0].Step > frame.AlphaComponent }

func (s Spec) isIdentity() bool {
	in, out := s.In.Color, s.Out.Color
	return s.In.Format == s.Out.Format && !s.In.Widened() && !s.hasFourthByte() && s.InPlace() &&
		in.Matrix == out.Matrix && in.Range == out.Range && in.Siting == out.Siting
}

// Transposes reports whether the input's rows become the output's columns.
func (s Spec) Transposes() bool { return s.Turn&frame.Transpose != 0 }

// KeepsCodes reports whether the output has the input's coded values, whatever their range and transfer.
// That is so for gray into 16-bit gray, which usually holds measurements such as depth.
func (s Spec) KeepsCodes() bool {
	return s.In.IsGray() && (s.Out.Format == frame.Gray16 || s.Out.Format == frame.Gray16BE)
}

// HasBackground reports whether transparent pixels are blended with the background.
func (s Spec) HasBackground() bool { return s.Background.A == math.MaxUint8 }

// BackgroundSample returns one component of the background, coded as the input is.
func (s Spec) BackgroundSample(component int) uint16 {
	level, depth := levelOf(s.Background, s.In, component), s.In.Format.Depth
	return uint16(min(math.Round(math.Ldexp(level, depth-8)), float64(int(1)<<depth-1)))
}

// levelOf returns one component of a colour in a video's coding, on a scale of 8 bits.
func levelOf(c color.RGBA, v frame.Video, component int) float64 {
	row := outputMap(v)[component]
	return row[3] + (row[0]*float64(c.R)+row[1]*float64(c.G)+row[2]*float64(c.B))/255
}

// padLevel is one component of the padding, on a scale of 8 bits.
func (s Spec) padLevel(component int) float64 {
	return min(levelOf(s.PadColor, s.Out, component), math.MaxUint8)
}

// ConvertStill returns a still's metadata as it is after the conversion. The size in inches is kept.
func (s Spec) ConvertStill(still frame.Still) *frame.Still {
	if s.Transposes() {
		still.Density = frame.Density{X: still.Density.Y, Y: still.Density.X}
	}
	placed := s.place()
	still.Density.X /= placed.across.scale()
	still.Density.Y /= placed.down.scale()
	if s.maps() {
		still.Profile = nil
	}
	padded := placed.across.count < s.Out.Width || placed.down.count < s.Out.Height
	tinted := s.In.Format.Alpha && !isGray(s.Background) || padded && !isGray(s.PadColor)
	still.Gray = still.Gray && !tinted && s.Out.Format.Model != frame.ModelRGB
	return &still
}

func isGray(c color.RGBA) bool { return c.R == c.G && c.G == c.B }
