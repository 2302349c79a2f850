// Package nvjpegenc is the element that encodes frames as JPEG.
package nvjpegenc

import (
	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/gst/element"
	"github.com/framepipe/framepipe/internal/gst/media"
	"github.com/framepipe/framepipe/internal/jpeg"
	"github.com/framepipe/framepipe/internal/transform"
)

const mediaType = "image/jpeg"

// Class defines the element.
var Class = &element.Class[settings]{
	Name: "nvjpegenc", Title: "JPEG encoder", Category: "Codec/Encoder/Image",
	Summary:   "Encodes several frames at once as JPEG, with nvJPEG or libjpeg-turbo",
	Advice:    "It costs less with smaller frames, as from colorconv's short-side, or with a lower quality.",
	Table:     table,
	Caps:      settings.caps,
	Unchanged: []string{"width", "height", "framerate", "pixel-aspect-ratio"},
	NewFilter: open,
}

type filter struct {
	element *element.Instance
	settings

	stage *backend.Stage
	// converting is a separate stage, so that nvJPEG is still used if the conversion kernel fails.
	converting *backend.Stage
	plan       *transform.Plan
}

func open(e *element.Instance, s settings) element.Filter {
	return &filter{element: e, settings: s}
}

func (f *filter) NewInput() {
	f.stage, f.converting = f.element.NewStage(f.Request), backend.NewStage(f.Request, nil)
}

func (f *filter) AppliesOrientation() bool { return !f.element.OrientationDecided() }

func (f *filter) Adjust(s settings) { f.settings = s }

func (f *filter) Negotiate(in frame.Video) (_ media.Placement, err error) {
	f.Close()
	if f.plan, err = transform.ForJPEG(in, f.subsampling); err != nil {
		return nil, err
	}
	f.element.Debugf("%s", f.plan)
	return f.plan, f.element.SetImageOutput(mediaType, f.plan.Out)
}

func (f *filter) Transform(picture *frame.Picture, _ media.Buffer) (out media.Buffer, err error) {
	converting := f.converting
	if picture.Giant() {
		converting = nil // A giant still is converted on the CPU, even with backend=gpu.
	}
	if picture, err = f.plan.Run(converting, picture); err != nil {
		return out, err
	}
	defer picture.Release()
	giant := picture.Giant()
	picture = jpeg.WithPixelAspect(picture, f.plan.Out.PixelAspect)
	if giant {
		return media.BuildBuffer(func(file *media.BufferBuilder) error { return jpeg.EncodeStrips(f.stage, picture, f.quality, file) })
	}
	err = jpeg.Encode(f.stage, picture, f.quality, func(file []byte) { out = media.NewBuffer(file) })
	return out, err
}

func (f *filter) Close() { f.plan.Close() }
