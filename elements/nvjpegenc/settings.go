package nvjpegenc

import (
	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/gst/media"
	"github.com/framepipe/framepipe/internal/property"
)

type settings struct {
	backend.Request
	quality     int
	subsampling *frame.Format
}

var table = property.Table[settings]{
	Defaults: settings{quality: 90, subsampling: frame.I420},
	Properties: append([]property.Property[settings]{
		property.Int("quality", "Quality on libjpeg's scale", 1, 100, func(s *settings) *int { return &s.quality }).WhilePlaying(),
		property.Enum("subsampling", "Chroma subsampling; gray frames stay gray",
			[]property.Choice[*frame.Format]{{Name: "420", Value: frame.I420}, {Name: "422", Value: frame.Y42B}, {Name: "444", Value: frame.Y444}},
			func(s *settings) **frame.Format { return &s.subsampling }),
	}, property.Backend(func(s *settings) *backend.Request { return &s.Request })...),
}

func (s settings) caps() (takes, gives string) {
	return media.RawCaps(s.subsampling) + ";" + media.RawCaps(frame.Formats...), mediaType
}
