// Package selector makes a GStreamer element of a scene.Selector. Unlike an element.Filter it holds
// buffers back, and passes those that it keeps on as they are, with their measures in the identity.
package selector

// #cgo pkg-config: gstreamer-1.0
// #include "selector.h"
import "C"

import (
	"unsafe"

	"github.com/go-gst/go-glib/glib"
	"github.com/go-gst/go-gst/gst"

	"github.com/framepipe/framepipe/internal/gst/element"
)

// Base is for an element.Class whose NewWorker calls Start.
var Base glib.Extendable = base{}

type base struct{}

func (base) Type() glib.Type     { return glib.Type(C.fp_selector_get_type()) }
func (base) ClassSize() int64    { return C.sizeof_GstElementClass }
func (base) InstanceSize() int64 { return C.sizeof_GstElement }

func (base) InitClass(class unsafe.Pointer, prototype glib.GoObjectSubclass) {
	gst.ExtendsElement.InitClass(class, prototype)
	C.fp_selector_class_init((*C.GstElementClass)(class))
}

func workerOf(native *C.GstObject) *worker {
	w, _ := element.WorkerOf(unsafe.Pointer(native)).(*worker)
	return w
}

//export fpSelectorStart
func fpSelectorStart(native *C.GstElement) C.gboolean {
	if element.Start(unsafe.Pointer(native)) {
		return C.TRUE
	}
	return C.FALSE
}

//export fpSelectorStop
func fpSelectorStop(native *C.GstElement) { element.Stop(unsafe.Pointer(native)) }

//export fpSelectorChain
func fpSelectorChain(_ *C.GstPad, parent *C.GstObject, buffer *C.GstBuffer) C.GstFlowReturn {
	return workerOf(parent).take(buffer)
}

//export fpSelectorEvent
func fpSelectorEvent(pad *C.GstPad, parent *C.GstObject, event *C.GstEvent) C.gboolean {
	if w := workerOf(parent); w != nil && !w.follow(event) {
		C.gst_event_unref(event)
		return C.TRUE
	}
	return C.gst_pad_event_default(pad, parent, event)
}

//export fpSelectorLatency
func fpSelectorLatency(parent *C.GstObject) C.GstClockTime {
	if w := workerOf(parent); w != nil {
		return C.GstClockTime(w.latency.Load())
	}
	return 0
}
