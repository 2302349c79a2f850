// Package plan compiles a conversion into the filter weights, coefficients and tables that the
// CPU code and the CUDA kernels run. Its headers fix their rounding, so that all give the same bytes.
package plan

import (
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
	row, depth := outputMap(s.In)[component], s.In.Format.Depth
	level := row[3] + (row[0]*float64(s.Background.R)+row[1]*float64(s.Background.G)+row[2]*float64(s.Background.B))/255
	return uint16(min(math.Round(math.Ldexp(level, depth-8)), float64(int(1)<<depth-1)))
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
	behind := s.Background
	tinted := s.In.Format.Alpha && (behind.R != behind.G || behind.G != behind.B)
	still.Gray = still.Gray && !tinted && s.Out.Format.Model != frame.ModelRGB
	return &still
}
