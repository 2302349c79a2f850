// Package element makes a plain Go source, filter or sink a GStreamer element.
//
// Several of go-gst's vfuncs crash or free twice, and it frees buffers by finalizer. So go-gst
// only registers the types, and this package installs vfuncs of its own.
package element

// #cgo pkg-config: gstreamer-1.0 gstreamer-base-1.0 gstreamer-video-1.0
// #include "element.h"
import "C"

import (
	"unsafe"

	"github.com/framepipe/framepipe/internal/gst/media"
)

func bufferOf(native *C.GstBuffer) media.Buffer { return media.BufferAt(unsafe.Pointer(native)) }

func capsOf(native *C.GstCaps) media.Caps { return media.CapsAt(unsafe.Pointer(native)) }

func parseCaps(text string) *C.GstCaps { return C.gst_caps_from_string(cString(text)) }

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
