package gstx

// #include "gstx.h"
import "C"

import (
	"net/url"
	"unsafe"

	"github.com/framepipe/framepipe/internal/frame"
)

// Sink consumes buffers, one at a time. It borrows the caps and the buffers.
type Sink interface {
	SetCaps(Caps) error
	Write(Buffer) error
	Close()
}

func (e *Element) initSink() {
	sink := (*C.GstBaseSink)(unsafe.Pointer(e.self))
	e.sinkPad = sink.sinkpad
	C.gst_base_sink_set_sync(sink, C.FALSE)
	C.gst_base_sink_set_last_sample_enabled(sink, C.FALSE)
}

//export fpSinkSetCaps
func fpSinkSetCaps(base *C.GstBaseSink, caps *C.GstCaps) C.gboolean {
	e := instanceOf(base).element()
	return e.check((*e.sink.Load()).SetCaps(Caps{caps}))
}

//export fpSinkRender
func fpSinkRender(base *C.GstBaseSink, buffer *C.GstBuffer) C.GstFlowReturn {
	e := instanceOf(base).element()
	if e.check((*e.sink.Load()).Write(Buffer{buffer})) == C.FALSE {
		return C.GST_FLOW_ERROR
	}
	return C.GST_FLOW_OK
}

// Upstream asks what the pipeline reads. Source is the path in the source's URI,
// if it has one; Name is given only by our own source.
func (e *Element) Upstream() frame.Input {
	query := C.fp_ask_uri(e.sinkPad)
	defer C.gst_query_unref(query)
	input := frame.Input{Name: goPath(C.fp_get_path(C.gst_query_get_structure(query), cString(C.URI_QUERY_NAME)))}
	if uri, err := url.Parse(field(C.gst_query_get_structure(query), "uri")); err == nil {
		input.Source = uri.Path
	}
	return input
}

// UpstreamIsLive reports whether the source says that it is live, as a capture device does.
func (e *Element) UpstreamIsLive() bool {
	query := C.gst_query_new_latency()
	defer C.gst_query_unref(query)
	var live C.gboolean
	if C.gst_pad_peer_query(e.sinkPad, query) != 0 {
		C.gst_query_parse_latency(query, &live, nil, nil)
	}
	return live != 0
}

// PipelineName is the name of the outermost bin that holds the element.
func (e *Element) PipelineName() string {
	object := (*C.GstObject)(C.gst_object_ref(C.gpointer(e.self)))
	for parent := C.gst_object_get_parent(object); parent != nil; parent = C.gst_object_get_parent(object) {
		C.gst_object_unref(C.gpointer(object))
		object = parent
	}
	defer C.gst_object_unref(C.gpointer(object))
	return takeString(C.gst_object_get_name(object))
}
