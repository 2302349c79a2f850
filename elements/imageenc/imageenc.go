// Package imageenc is the element that encodes frames as PNG or WebP. GStreamer's pngenc and webpenc
// take one frame at a time, and come in large packages that an installation may lack.
package imageenc

import (
	"sync"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/gst/element"
	"github.com/framepipe/framepipe/internal/gst/media"
	"github.com/framepipe/framepipe/internal/output/png"
	"github.com/framepipe/framepipe/internal/output/webp"
)

// Class defines the element.
var Class = &element.Class[settings]{
	Name: "imageenc", Title: "PNG and WebP encoder", Category: "Codec/Encoder/Image",
	Summary:   "Encodes several RGB frames at once as PNG or WebP, on the CPU",
	Advice:    "It costs less with smaller frames, as from colorconv's short-side. JPEG costs far less.",
	Table:     table,
	Caps:      settings.caps,
	Unchanged: []string{"width", "height", "framerate", "pixel-aspect-ratio"},
	NewFilter: func(e *element.Instance, s settings) element.Filter { return &filter{element: e, settings: s} },
}

var pngEncoders = sync.Pool{New: func() any { return new(png.Encoder) }}

type filter struct {
	element *element.Instance
	settings
}

func (f *filter) NewInput() {}

func (f *filter) AppliesOrientation() bool { return false }

func (f *filter) Adjust(s settings) { f.settings = s }

func (f *filter) Negotiate(in frame.Video) (media.Placement, error) {
	return nil, f.element.SetImageOutput(f.mediaType, in)
}

func (f *filter) Transform(picture *frame.Picture, _ media.Buffer) (out media.Buffer, err error) {
	if picture, err = picture.Host(); err != nil {
		return out, err
	}
	defer picture.Release()
	if f.mediaType == webpType {
		err = webp.Encode(picture, f.Options, func(file []byte) { out = media.NewBuffer(file) })
		return out, err
	}
	encoder := pngEncoders.Get().(*png.Encoder)
	defer pngEncoders.Put(encoder)
	return media.NewBuffer(encoder.Encode(picture)), nil
}

func (f *filter) Close() {}
