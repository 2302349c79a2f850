// Package nvdec is the element that decodes the video of a stock demuxer, depayloader or parser. The work is done by package feed.
package nvdec

import (
	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/gst/decoder"
	"github.com/framepipe/framepipe/internal/gst/element"
	"github.com/framepipe/framepipe/internal/gst/media"
	"github.com/framepipe/framepipe/internal/property"
)

type settings struct{ backend.Request }

// Class defines the element.
var Class = &element.Class[settings]{
	Name: "nvdec", Title: "Video decoder", Category: "Codec/Decoder/Video",
	Summary:    "Decodes H.264, HEVC, VP8, VP9, AV1 and JPEG from a demuxer or parser, with NVDEC or libavcodec",
	Advice:     "It decodes every frame; nvdecsrc skips some of the decoding where fewer are taken.",
	Table:      property.Table[settings]{Properties: property.Backend(func(s *settings) *backend.Request { return &s.Request })},
	Caps:       func(settings) (takes, gives string) { return decoder.Caps, media.RawCaps(frame.Formats...) },
	CheckInput: func(_ settings, in property.Media) error { return decoder.CheckMedia(in.Type) },
	Base:       decoder.Base,
	NewWorker:  func(e *element.Instance, s settings) element.Worker { return decoder.Start(e, s.Request) },
}
