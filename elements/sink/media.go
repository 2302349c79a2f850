package sink

import (
	"fmt"
	"slices"
	"strings"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/gst/media"
	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/property"
)

// pictureType is a picture file format. Members of shards get the first of its extensions.
type pictureType struct {
	mediaType, encoder string
	extensions         []string
}

const pngType, pngExtension = "image/png", ".png"

var pictureTypes = []pictureType{
	{"image/jpeg", "nvjpegenc", []string{".jpg", ".jpeg"}},
	{pngType, "imageenc with format png", []string{pngExtension}},
	{"image/webp", "imageenc with format webp", []string{".webp"}},
	{"image/bmp", "avenc_bmp", []string{".bmp"}},
	{"image/tiff", "avenc_tiff", []string{".tif", ".tiff"}},
}

// extensionOf is empty for a media type that is not a picture file.
func extensionOf(mediaType string) string {
	for _, picture := range pictureTypes {
		if picture.mediaType == mediaType {
			return picture.extensions[0]
		}
	}
	return ""
}

// caps put RGB first, so that colorconv chooses it.
func (s settings) caps() (takes, gives string) {
	options := []string{media.RawCaps(frame.Uint8.Formats()...), media.Gray16Caps, media.TensorCaps}
	if kind := s.parse().Kind(); kind.IsTar() {
		for _, picture := range pictureTypes {
			options = append(options, picture.mediaType)
		}
	} else if !kind.IsArray() {
		return property.AnyMedia, ""
	}
	return strings.Join(options, ";"), ""
}

// checkMedia keeps a file from holding something other than its extension says.
func checkMedia(s output.Settings, in property.Media) error {
	mediaType := in.Type
	switch kind, pixels := s.Kind(), mediaType == media.RawVideo || mediaType == media.Tensor; {
	case kind.IsArray() && !pixels:
		return fmt.Errorf("an array holds pixels, but the frames are %s; take the encoder out, or write a .tar", mediaType)
	case kind.IsTar() && !pixels && extensionOf(mediaType) == "":
		return fmt.Errorf("a shard holds pictures or arrays, but the frames are %s; put nvjpegenc or colorconv before framesink", mediaType)
	}
	extension := s.Location.Extension()
	for _, want := range pictureTypes {
		if !slices.Contains(want.extensions, extension) || in.Uint16 && want.mediaType == pngType {
			continue
		} else if in.Uint16 {
			return fmt.Errorf("location ends in %s, but the frames are uint16; write them to a .png or a .npy", extension)
		} else if mediaType == media.Tensor {
			return fmt.Errorf("location ends in %s, but the frames are floats; write them to a .npy, or take dtype off colorconv and put %s after it", extension, want.encoder)
		} else if want.mediaType != mediaType {
			return fmt.Errorf("location ends in %s, but the frames are %s; put %s before framesink", extension, mediaType, want.encoder)
		}
	}
	return nil
}
