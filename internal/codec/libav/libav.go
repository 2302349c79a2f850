// Package libav binds the few libavformat and libavcodec calls that decoding needs.
package libav

/*
#cgo pkg-config: libavformat libavcodec libavutil libswscale
#include "libav.h"
*/
import "C"

import (
	"errors"

	"github.com/framepipe/framepipe/internal/codec/libav/avlog"
	"github.com/framepipe/framepipe/internal/codec/libav/loader"
	"github.com/framepipe/framepipe/internal/frame"
)

// Load loads FFmpeg, as every function that opens something does. Each time it also takes FFmpeg's
// log, which gst-libav takes for itself when its plugin loads.
func Load() (err error) {
	if err = loader.Load(); err == nil {
		avlog.Take()
	}
	return err
}

// Version is FFmpeg's version. It must have been loaded.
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
