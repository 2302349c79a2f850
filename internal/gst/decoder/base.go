// Package decoder makes a GstVideoDecoder of package feed. The base class looks after segments, QoS, tags and metas.
package decoder

// #cgo pkg-config: gstreamer-1.0 gstreamer-video-1.0
// #include "decoder.h"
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

func (base) Type() glib.Type     { return glib.Type(C.gst_video_decoder_get_type()) }
func (base) ClassSize() int64    { return C.sizeof_GstVideoDecoderClass }
func (base) InstanceSize() int64 { return C.sizeof_GstVideoDecoder }

func (base) InitClass(class unsafe.Pointer, prototype glib.GoObjectSubclass) {
	gst.ExtendsElement.InitClass(class, prototype)
	C.fp_decoder_class_init((*C.GstVideoDecoderClass)(class))
}

func workerOf(native *C.GstVideoDecoder) *worker {
	w, _ := element.WorkerOf(unsafe.Pointer(native)).(*worker)
	return w
}

// cString is for arguments that C does not keep.
func cString(text string) *C.char { return (*C.char)(unsafe.Pointer(unsafe.StringData(text + "\x00"))) }

func gboolean(value bool) C.gboolean {
	if value {
		return C.TRUE
	}
	return C.FALSE
}

//export fpDecoderStart
func fpDecoderStart(native *C.GstVideoDecoder) C.gboolean {
	return gboolean(element.Start(unsafe.Pointer(native)))
}

//export fpDecoderStop
func fpDecoderStop(native *C.GstVideoDecoder) C.gboolean {
	element.Stop(unsafe.Pointer(native))
	return C.TRUE
}

// fpDecoderSetFormat takes even the caps that it fails on, since upstream would answer a refusal with an error of its own.
//
//export fpDecoderSetFormat
func fpDecoderSetFormat(native *C.GstVideoDecoder, state *C.GstVideoCodecState) C.gboolean {
	workerOf(native).setFormat(state)
	return C.TRUE
}

//export fpDecoderHandleFrame
func fpDecoderHandleFrame(native *C.GstVideoDecoder, f *C.GstVideoCodecFrame) C.GstFlowReturn {
	return workerOf(native).decode(f)
}

//export fpDecoderDrain
func fpDecoderDrain(native *C.GstVideoDecoder) C.GstFlowReturn { return workerOf(native).drain() }

//export fpDecoderFinish
func fpDecoderFinish(native *C.GstVideoDecoder) C.GstFlowReturn { return workerOf(native).finish() }

//export fpDecoderFlush
func fpDecoderFlush(native *C.GstVideoDecoder) C.gboolean {
	if w := workerOf(native); w != nil {
		w.flush()
	}
	return C.TRUE
}
