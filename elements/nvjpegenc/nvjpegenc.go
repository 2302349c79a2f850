// Package nvjpegenc is the element that encodes frames as JPEG.
package nvjpegenc

import (
	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/convert"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/gstx"
	"github.com/framepipe/framepipe/internal/jpeg"
)

const mediaType = "image/jpeg"

// Class defines the element.
var Class = &gstx.Class[settings]{
	Name: "nvjpegenc", Title: "JPEG encoder", Category: "Codec/Encoder/Image",
	Summary:   "Encodes several frames at once as JPEG, with nvJPEG or libjpeg-turbo",
	Table:     table,
	Caps:      settings.caps,
	Unchanged: []string{"width", "height", "framerate", "pixel-aspect-ratio"},
	NewFilter: open,
}

type filter struct {
	element *gstx.Element
	settings

	stage *backend.Stage
	// converting is apart from stage, so that a faulty kernel does not cost nvJPEG.
	converting *backend.Stage
	spec       convert.Spec
	// converter is nil where the input is JPEG's YUV already.
	converter   *convert.Converter
	pixelAspect frame.Ratio
}

func open(element *gstx.Element, s settings) gstx.Filter {
	return &filter{element: element, settings: s}
}

func (f *filter) NewInput() {
	f.stage, f.converting = f.element.NewStage(f.Request), backend.NewStage(f.Request, nil)
}

func (f *filter) Turns() bool { return !f.element.OrientationDecided() }

func (f *filter) Negotiate(in frame.Video) error {
	in.Color = in.Color.Resolve(in.Shape)
	if err := in.Color.Matrix.Check(); err != nil {
		return err
	}
	out := in.Turned(in.Orientation)
	f.pixelAspect = out.PixelAspect
	if out.Format = f.subsampling; in.Format.Model == frame.ModelGray {
		out.Format = frame.Gray8
	}
	out.Color = in.Color.ForJPEG().Resolve(out.Shape)
	f.Close()
	f.spec = convert.Spec{In: in, Out: out, Turn: in.Orientation, ToneMap: in.Color.HDR() && !in.Unmapped, Background: convert.White}
	if !f.spec.Identity() {
		f.converter = convert.New(f.spec)
	}
	return f.element.SetImageOutput(mediaType, out)
}

func (f *filter) Transform(picture *frame.Picture) (out gstx.Buffer, err error) {
	if picture, err = f.prepare(picture); err != nil {
		return out, err
	}
	defer picture.Release()
	giant := picture.Giant()
	picture = jpeg.WithPixelAspect(picture, f.pixelAspect)
	if giant {
		return gstx.BuildBuffer(func(file *gstx.BufferBuilder) error { return jpeg.EncodeStrips(f.stage, picture, f.quality, file) })
	}
	err = jpeg.Encode(f.stage, picture, f.quality, func(file []byte) { out = gstx.NewBuffer(file) })
	return out, err
}

// prepare returns a new reference to the picture in JPEG's YUV.
func (f *filter) prepare(picture *frame.Picture) (*frame.Picture, error) {
	switch {
	case f.converter == nil:
		return f.spec.Flatten(picture)
	case picture.Giant():
		return f.converter.Convert(backend.NewStage(backend.Request{Choice: backend.CPU}, nil), picture)
	default:
		return f.converter.Convert(f.converting, picture)
	}
}

func (f *filter) Close() {
	if f.converter != nil {
		f.converter.Close()
		f.converter = nil
	}
}
