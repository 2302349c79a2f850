package gstx

// #include "gstx.h"
import "C"

import (
	"errors"
	"unsafe"

	"github.com/go-gst/go-gst/gst"
)

// InitInHost is Init for another's program, whose environment is not ours to change,
// and which may have used GStreamer already.
func InitInHost() error {
	gst.Init(nil)
	if plugin := C.gst_registry_find_plugin(C.gst_registry_get(), cString(PluginName)); plugin != nil {
		defer C.gst_object_unref(C.gpointer(plugin))
		if C.gst_plugin_is_loaded(plugin) != 0 {
			return errors.New("GStreamer has already loaded framepipe's plugin, which is a second Go runtime; call Register before making any of its elements")
		}
	}
	started.Do(start)
	return nil
}

// Borrow returns a buffer of go-gst's, which the caller keeps alive.
func Borrow(buffer *gst.Buffer) Buffer {
	return Buffer{(*C.GstBuffer)(unsafe.Pointer(buffer.Instance()))}
}
