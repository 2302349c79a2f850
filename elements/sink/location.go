package sink

import (
	"errors"
	"fmt"

	"github.com/framepipe/framepipe/internal/store"
)

// pictureTypes says what a file with such an extension must hold.
var pictureTypes = map[string]struct{ mediaType, encoder string }{
	".jpg":  {"image/jpeg", "nvjpegenc"},
	".jpeg": {"image/jpeg", "nvjpegenc"},
	".png":  {"image/png", "pngenc"},
	".webp": {"image/webp", "webpenc"},
	".bmp":  {"image/bmp", "avenc_bmp"},
	".tif":  {"image/tiff", "avenc_tiff"},
	".tiff": {"image/tiff", "avenc_tiff"},
}

func checkLocation(location string) error {
	template, err := store.ParseTemplate(location)
	if err != nil {
		return err
	}
	if extension := template.Extension(); location == "-" || extension == ".npy" || extension == ".tar" {
		return errors.New("arrays, shards and standard output cannot be written; name a file for each frame, such as {frame:06}.jpg")
	}
	return nil
}

// checkInput keeps a file from holding something other than its name says.
func checkInput(s settings, mediaType string) error {
	template, err := store.ParseTemplate(s.location)
	if err != nil {
		return err
	}
	extension := template.Extension()
	if want, isPicture := pictureTypes[extension]; isPicture && want.mediaType != mediaType {
		return fmt.Errorf("location ends in %s, but the frames are %s; put %s before framesink", extension, mediaType, want.encoder)
	}
	return nil
}
