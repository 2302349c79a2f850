// Package media translates between framepipe's pictures and GStreamer's buffers and caps.
//
// go-gst frees buffers by finalizer, and the garbage collector cannot see how large they are.
// A Buffer instead has one owner, who releases it at a known point.
package media

// #cgo pkg-config: gstreamer-1.0 gstreamer-video-1.0
// #include "media.h"
import "C"

import (
	"sync"
	"unsafe"
)

// Init registers the allocator and the meta that buffers need. GStreamer must have been initialised.
var Init = sync.OnceFunc(func() { C.fp_buffer_init() })

// cString is for arguments that C does not keep.
func cString(text string) *C.char { return (*C.char)(unsafe.Pointer(unsafe.StringData(text + "\x00"))) }

// takeString frees a GLib string, which may be NULL, and returns its text.
func takeString(text *C.gchar) string {
	defer C.g_free(C.gpointer(text))
	return C.GoString(text)
}

func gboolean(value bool) C.gboolean {
	if value {
		return C.TRUE
	}
	return C.FALSE
}
