package imageenc

import (
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/gst/media"
	"github.com/framepipe/framepipe/internal/output/webp"
	"github.com/framepipe/framepipe/internal/property"
)

const pngType, webpType = "image/png", "image/webp"

type settings struct {
	mediaType string
	webp.Options
}

var table = property.Table[settings]{
	Defaults: settings{mediaType: pngType, Options: webp.Options{Quality: 90}},
	Properties: []property.Property[settings]{
		property.Enum("format", "File format",
			[]property.Choice[string]{{Name: "png", Value: pngType}, {Name: "webp", Value: webpType}},
			func(s *settings) *string { return &s.mediaType }),
		property.Int("quality", "Quality of lossy WebP", 1, 100, func(s *settings) *int { return &s.Quality }).WhilePlaying(),
		property.Bool("lossless", "Keep every pixel in WebP, as PNG does", func(s *settings) *bool { return &s.Lossless }),
	},
}

// caps of the default settings become the pad templates, so those for PNG list WebP too.
func (s settings) caps() (takes, gives string) {
	if s.mediaType == webpType {
		return media.RawCaps(frame.RGB), webpType
	}
	return media.RawCaps(frame.RGB, frame.Gray8), pngType + ";" + webpType
}
