// Package colorconv is the element that converts and resizes frames.
package colorconv

import (
	"cmp"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/convert"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/gstx"
)

// Class defines the element.
var Class = &gstx.Class[settings]{
	Name: "colorconv", Title: "Colour converter and scaler", Category: "Filter/Converter/Scaler/Video",
	Summary: "Converts colour and resizes in one pass, with a CUDA kernel or AVX2",
	Table:   table,
	Caps: func(s settings) (string, string) {
		return gstx.RawCaps(frame.Formats...), gstx.RawCaps(s.formats()...)
	},
	Unchanged: []string{"framerate"},
	NewFilter: func(element *gstx.Element, s settings) gstx.Filter { return &filter{element: element, settings: s} },
}

type filter struct {
	element *gstx.Element
	settings

	stage *backend.Stage
	// first is the input's first frame, which fixes the output's size.
	first     frame.Video
	converter *convert.Converter
	out       *gstx.VideoCaps
}

func (f *filter) NewInput() { f.stage, f.first = f.element.NewStage(f.Request), frame.Video{} }

func (f *filter) Negotiate(in frame.Video) error {
	in.Color = override(in.Color, frame.Color{Matrix: f.matrix, Range: f.levels}).Resolve(in.Shape)
	if f.first.Format == nil {
		f.first = in
		if in.Color.HDR() {
			f.element.Warn("the video is HDR and is not tone-mapped, so its frames will look flat")
		}
	}
	out := frame.Video{Rate: in.Rate}
	out.Width, out.Height, out.PixelAspect = f.size.For(f.first)
	wish, err := f.element.Downstream(out, f.formats()...)
	if err != nil {
		return err
	}
	out.Format = wish.Format
	out.Width, out.Height, out.PixelAspect = cmp.Or(f.size, convert.Size{Width: wish.Width, Height: wish.Height}).For(f.first)
	if err := frame.CheckSize(out.Width, out.Height); err != nil {
		return err
	}
	out.Color = outputColor(in, out.Shape, wish)
	if f.out, err = f.element.SetVideoOutput(out, wish); err != nil {
		return err
	}
	f.Close()
	f.converter = convert.New(convert.Spec{In: in, Out: out, Fit: f.fit})
	return nil
}

// outputColor keeps the input's YUV unless downstream asks for another, or is a
// JPEG encoder, which would not ask.
func outputColor(in frame.Video, out frame.Shape, wish gstx.Wish) frame.Color {
	color := in.Color
	switch yuv := out.Format.Model == frame.ModelYUV; {
	case yuv && wish.JPEG:
		color = color.ForJPEG()
	case !yuv || in.Format.Model != frame.ModelYUV:
		color.Matrix, color.Range, color.Siting = frame.MatrixUnspecified, frame.RangeUnspecified, frame.SitingUnspecified
	}
	return override(color, wish.Color).Resolve(out)
}

func override(color, with frame.Color) frame.Color {
	if with.Matrix != frame.MatrixUnspecified {
		color.Matrix = with.Matrix
	}
	color.Range, color.Siting = cmp.Or(with.Range, color.Range), cmp.Or(with.Siting, color.Siting)
	return color
}

func (f *filter) Transform(in *frame.Picture) (gstx.Buffer, error) {
	out, err := f.converter.Convert(f.stage, in)
	if err != nil {
		return gstx.Buffer{}, err
	}
	return f.out.Wrap(out), nil
}

func (f *filter) Close() {
	if f.converter != nil {
		f.converter.Close()
	}
}
