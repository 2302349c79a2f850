package sink

import (
	"fmt"
	"slices"

	"github.com/framepipe/framepipe/internal/gstx"
	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/property"
)

// pictureType says what a file with one of some extensions must hold. The first is a member's.
type pictureType struct {
	mediaType, encoder string
	extensions         []string
}

const pngType, pngExtension = "image/png", ".png"

var pictureTypes = []pictureType{
	{"image/jpeg", "nvjpegenc", []string{".jpg", ".jpeg"}},
	{pngType, "pngenc", []string{pngExtension}},
	{"image/webp", "webpenc", []string{".webp"}},
	{"image/bmp", "avenc_bmp", []string{".bmp"}},
	{"image/tiff", "avenc_tiff", []string{".tif", ".tiff"}},
}

// extensionOf is empty for a media type that is no picture file.
func extensionOf(mediaType string) string {
	for _, picture := range pictureTypes {
		if picture.mediaType == mediaType {
			return picture.extensions[0]
		}
	}
	return ""
}

func checkLocation(location string) error {
	template, err := output.ParseTemplate(location)
	if err != nil {
		return err
	}
	return template.CheckFields()
}

// checkInput keeps a file from holding something other than its name says.
func checkInput(s settings, in property.Media) error {
	mediaType := in.Type
	template, err := output.ParseTemplate(s.location)
	if err != nil {
		return err
	}
	switch kind, pixels := template.Kind(), mediaType == gstx.RawVideo || mediaType == gstx.Tensor; {
	case kind == Array && !pixels:
		return fmt.Errorf("an array holds pixels, but the frames are %s; take the encoder out, or write a .tar", mediaType)
	case kind.IsTar() && !pixels && extensionOf(mediaType) == "":
		return fmt.Errorf("a shard holds pictures or arrays, but the frames are %s; put nvjpegenc or colorconv before framesink", mediaType)
	}
	extension := template.Extension()
	for _, want := range pictureTypes {
		if !slices.Contains(want.extensions, extension) || in.Uint16 && want.mediaType == pngType {
			continue
		} else if in.Uint16 {
			return fmt.Errorf("location ends in %s, but the frames are uint16; write them to a .png or a .npy", extension)
		} else if mediaType == gstx.Tensor {
			return fmt.Errorf("location ends in %s, but the frames are floats; write them to a .npy, or take dtype off colorconv and put %s after it", extension, want.encoder)
		} else if want.mediaType != mediaType {
			return fmt.Errorf("location ends in %s, but the frames are %s; put %s before framesink", extension, mediaType, want.encoder)
		}
	}
	return nil
}
