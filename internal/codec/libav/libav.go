// Package libav binds the few libavformat and libavcodec calls that decoding needs.
package libav

/*
#cgo pkg-config: libavformat libavcodec libavutil libswscale
#include "libav.h"
*/
import "C"

import (
	"errors"

	"github.com/framepipe/framepipe/internal/frame"
)

func init() { listen() }

// listen takes FFmpeg's log, which gst-libav takes for itself when its plugin loads.
func listen() { C.fp_av_init() }

// Version is FFmpeg's version.
func Version() string { return C.GoString(C.av_version_info()) }

// check turns a negative status into FFmpeg's text for it.
func check(status C.int) error {
	if status >= 0 {
		return nil
	}
	var text [C.AV_ERROR_MAX_STRING_SIZE]C.char
	C.av_strerror(status, &text[0], C.size_t(len(text)))
	return errors.New(C.GoString(&text[0]))
}

func ratio(r C.AVRational) frame.Ratio {
	return frame.Ratio{Num: int(r.num), Den: int(r.den)}.Reduced()
}
