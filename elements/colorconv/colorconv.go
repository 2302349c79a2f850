// Package colorconv is the element that converts, turns, crops and resizes frames.
package colorconv

import (
	"cmp"
	"fmt"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/convert"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/gstx"
)

// Class defines the element.
var Class = &gstx.Class[settings]{
	Name: "colorconv", Title: "Colour converter and scaler", Category: "Filter/Converter/Scaler/Video",
	Summary:   "Converts colour, turns, crops and resizes in one pass, with a CUDA kernel or AVX2",
	Table:     table,
	Caps:      settings.caps,
	Unchanged: []string{"framerate"},
	NewFilter: open,
}

type filter struct {
	element *gstx.Element
	settings

	stage *backend.Stage
	// firstIn is the input's first frame when upright, and firstOut what it became. Their Format is nil until then.
	firstIn, firstOut frame.Video
	// warned is set once the input's frames have had to be padded.
	warned    bool
	converter *convert.Converter
	// wrap makes a buffer of a converted picture.
	wrap func(*frame.Picture) gstx.Buffer
}

func open(element *gstx.Element, s settings) gstx.Filter {
	element.DecideOrientation()
	return &filter{element: element, settings: s}
}

func (f *filter) NewInput() {
	f.stage = f.element.NewStage(f.Request)
	f.firstIn, f.firstOut, f.warned = frame.Video{}, frame.Video{}, false
}

func (f *filter) Turns() bool { return f.autorotate }

func (f *filter) Negotiate(in frame.Video) error {
	in.Color = override(in.Color, frame.Color{Matrix: f.matrix, Range: f.levels}).Resolve(in.Shape)
	if f.transfer != frame.CodeUnspecified {
		in.Color.Transfer = f.transfer
	}
	if err := in.Color.Matrix.Check(); err != nil {
		return err
	}
	spec := convert.Spec{In: in, Turn: in.Orientation, Fit: f.fit, Filter: f.resampling, ToneMap: f.toneMap.covers(in.Color)}
	spec.Background, _ = parseBackground(f.background)
	upright := in.Turned(spec.Turn)
	f.firstIn = cmp.Or(f.firstIn, upright)
	kept := upright
	if crop, _ := parseCrop(f.crop); !crop.Empty() {
		if crop.Max.X > f.firstIn.Width || crop.Max.Y > f.firstIn.Height {
			return fmt.Errorf("the crop of %dx%d at %d,%d reaches outside the %dx%d picture",
				crop.Dx(), crop.Dy(), crop.Min.X, crop.Min.Y, f.firstIn.Width, f.firstIn.Height)
		}
		spec.Region = convert.RegionOf(crop, f.firstIn.Shape, upright.Shape)
		kept.Width, kept.Height = spec.Region.Size()
	}
	if err := f.setOutput(&spec, kept); err != nil {
		return err
	}
	f.Close()
	f.converter = f.newConverter(spec)
	return nil
}

// setOutput agrees with downstream on the spec's output, whose size follows from kept's.
func (f *filter) setOutput(spec *convert.Spec, kept frame.Video) error {
	in := spec.In
	out := frame.Video{Rate: in.Rate}
	out.Width, out.Height, out.PixelAspect = f.size.For(kept)
	wish, err := f.wish(out, f.favourites(in))
	if err != nil {
		wish, err = f.wish(out, f.formats())
	}
	if err != nil {
		return err
	}
	out.Format = wish.Format
	out.Width, out.Height, out.PixelAspect = cmp.Or(f.size, convert.Size{Width: wish.Width, Height: wish.Height}).For(kept)
	if f.size == (convert.Size{}) && wish.Width+wish.Height == 0 {
		spec.Fit = convert.Stretch // only a crop that was rounded to whole pixels can differ in aspect
	}
	f.firstOut = cmp.Or(f.firstOut, out)
	if first := f.firstOut; (out.Width != first.Width || out.Height != first.Height) && wish.Width+wish.Height == 0 && f.keepsOneShape() {
		if !f.warned {
			f.element.Warn(convert.PaddingWarning(first.Shape, out.Shape))
		}
		out.Width, out.Height, out.PixelAspect = first.Width, first.Height, first.PixelAspect
		spec.Fit, f.warned = convert.Pad, true
	}
	if err := frame.CheckResize(in.Shape, out.Width, out.Height); err != nil {
		return err
	}
	if f.toneMap.covers(in.Color) && !convert.KeepsCodes(in, out.Format) {
		in.Color = in.Color.Mapped()
	}
	out.Color, out.Unmapped = outputColor(in, out.Shape, wish), in.Color.HDR()
	spec.Out = out
	if f.givesTensors() {
		f.wrap = gstx.WrapTensor
		return f.element.SetTensorOutput(out, f.dtype)
	}
	caps, err := f.element.SetVideoOutput(out, wish)
	f.wrap = caps.Wrap
	return err
}

// keepsOneShape reports whether every frame is to have the size of the first. framesink can
// fit 8-bit frames itself, and is left to do so where another branch takes them as they are.
func (f *filter) keepsOneShape() bool {
	consumers := f.element.Consumers()
	return consumers.Fixed || consumers.Fitting && (!consumers.Flexible || f.givesTensors() || f.isGray16())
}

func (f *filter) wish(out frame.Video, formats []*frame.Format) (gstx.Wish, error) {
	if f.givesTensors() {
		return f.element.DownstreamOfTensors(f.dtype, out, formats...)
	}
	return f.element.Downstream(out, formats...)
}

// outputColor keeps the input's YUV unless downstream asks for another, or is a
// JPEG encoder, which would not ask. Stock elements cannot read YCgCo.
func outputColor(in frame.Video, out frame.Shape, wish gstx.Wish) frame.Color {
	color := in.Color
	switch yuv := out.Format.Model == frame.ModelYUV; {
	case yuv && wish.JPEG:
		color = color.ForJPEG()
	case !yuv || in.Format.Model != frame.ModelYUV:
		color.Matrix, color.Range, color.Siting = frame.MatrixUnspecified, frame.RangeUnspecified, frame.SitingUnspecified
	case color.Matrix == frame.MatrixYCgCo:
		color.Matrix = frame.MatrixUnspecified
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
	return f.wrap(out), nil
}

func (f *filter) Close() {
	if f.converter != nil {
		f.converter.Close()
	}
}
