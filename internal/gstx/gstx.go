// Package gstx turns plain Go sources, filters and sinks into GStreamer elements,
// and is the one home of the workarounds that go-gst needs.
//
// go-gst frees buffers by finalizer, where the collector cannot see their size,
// and several of its vfuncs crash or free twice. So it registers the types and
// builds the pipelines, while buffers take a path of our own on which each has
// one owner and is released at a known point.
package gstx

/*
#cgo pkg-config: gstreamer-1.0 gstreamer-base-1.0 gstreamer-video-1.0
#include "gstx.h"
*/
import "C"

import (
	"sync"
	"unsafe"
)

// Version is GStreamer's version.
func Version() string { return takeString(C.gst_version_string()) }

var initBuffers = sync.OnceFunc(func() { C.fp_buffer_init() })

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
