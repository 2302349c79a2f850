// Package webp writes WebP files with libwebp.
package webp

/*
#cgo pkg-config: libwebp
#include <webp/encode.h>

// The caller clears the writer, whatever the result.
static WebPEncodingError encode(const uint8_t *rgb, int width, int height, int stride, int quality, int lossless, WebPMemoryWriter *file) {
	WebPConfig config;
	WebPPicture picture;
	WebPMemoryWriterInit(file);
	if (!WebPConfigInit(&config) || !WebPPictureInit(&picture)) return VP8_ENC_ERROR_INVALID_CONFIGURATION;
	// The default efforts take several times as long, for files that are a few percent smaller.
	config.method = 2;
	config.quality = quality;
	if (lossless) WebPConfigLosslessPreset(&config, 1);
	picture.use_argb = lossless;
	picture.width = width;
	picture.height = height;
	picture.writer = WebPMemoryWrite;
	picture.custom_ptr = file;
	if (WebPPictureImportRGB(&picture, rgb, stride)) WebPEncode(&config, &picture);
	WebPEncodingError result = picture.error_code;
	WebPPictureFree(&picture);
	return result;
}
*/
import "C"

import (
	"fmt"
	"unsafe"

	"github.com/framepipe/framepipe/internal/frame"
)

// Options choose how a picture is compressed. Quality is from 1 to 100, and does not apply if Lossless is set.
type Options struct {
	Quality  int
	Lossless bool
}

// Encode lends the file of an RGB picture in host memory to use.
func Encode(picture *frame.Picture, options Options, use func(file []byte)) error {
	if max(picture.Width, picture.Height) > C.WEBP_MAX_DIMENSION {
		return fmt.Errorf("a side of a WebP file is at most %d pixels, but the frame is %dx%d; resize it with colorconv, or write PNG",
			C.WEBP_MAX_DIMENSION, picture.Width, picture.Height)
	}
	var lossless C.int
	if options.Lossless {
		lossless = 1
	}
	var file C.WebPMemoryWriter
	defer C.WebPMemoryWriterClear(&file)
	plane := picture.Planes[0]
	pixels := (*C.uint8_t)(unsafe.SliceData(plane.Data))
	if code := C.encode(pixels, C.int(picture.Width), C.int(picture.Height), C.int(plane.Stride), C.int(options.Quality), lossless, &file); code != C.VP8_ENC_OK {
		return fmt.Errorf("libwebp cannot encode a frame of %dx%d (its error %d); resize it with colorconv, or write PNG", picture.Width, picture.Height, code)
	}
	use(unsafe.Slice((*byte)(file.mem), file.size))
	return nil
}
