package gstx

// #include "gstx.h"
import "C"

import (
	"cmp"
	"errors"
	"net/url"
	"unsafe"

	"github.com/framepipe/framepipe/internal/frame"
)

// Sink consumes buffers, one at a time. It borrows the caps and the buffers.
type Sink interface {
	// NewInput marks the start of another stream.
	NewInput()
	SetCaps(Caps) error
	// Write returns ErrEnough to end the stream quietly.
	Write(Buffer) error
	// End is called at the end of the stream, unless any element of the pipeline has failed.
	End() error
	Close()
}

// ErrEnough says that a sink wants no more.
var ErrEnough = errors.New("no more frames are wanted")

func (e *Element) initSink() {
	sink := (*C.GstBaseSink)(unsafe.Pointer(e.self))
	e.sinkPad = sink.sinkpad
	C.gst_base_sink_set_sync(sink, C.FALSE)
	C.gst_base_sink_set_last_sample_enabled(sink, C.FALSE)
}

//export fpSinkNewInput
func fpSinkNewInput(base *C.GstBaseSink) {
	if sink := instanceOf(base).element().sink.Load(); sink != nil {
		(*sink).NewInput()
	}
}

//export fpSinkSetCaps
func fpSinkSetCaps(base *C.GstBaseSink, caps *C.GstCaps) C.gboolean {
	e := instanceOf(base).element()
	return e.check((*e.sink.Load()).SetCaps(Caps{caps}))
}

//export fpSinkRender
func fpSinkRender(base *C.GstBaseSink, buffer *C.GstBuffer) C.GstFlowReturn {
	e := instanceOf(base).element()
	if err := (*e.sink.Load()).Write(Buffer{buffer}); errors.Is(err, ErrEnough) {
		return C.GST_FLOW_EOS
	} else if e.check(err) == C.FALSE {
		return C.GST_FLOW_ERROR
	}
	return C.GST_FLOW_OK
}

//export fpSinkEnd
func fpSinkEnd(base *C.GstBaseSink) {
	e := instanceOf(base).element()
	if sink := e.sink.Load(); sink != nil {
		e.check((*sink).End())
	}
}

//export fpSinkCaps
func fpSinkCaps(base *C.GstBaseSink) *C.GstCaps {
	takes, _, _ := instanceOf(base).caps()
	return C.gst_caps_from_string(cString(takes))
}

// Size returns the caps' width and height, or zeros.
func (c Caps) Size() (width, height int) {
	var w, h C.gint
	C.gst_structure_get_int(c.structure(), cString("width"), &w)
	C.gst_structure_get_int(c.structure(), cString("height"), &h)
	return int(w), int(h)
}

// PixelAspect returns the caps' pixel aspect, which is square if they give none.
func (c Caps) PixelAspect() frame.Ratio {
	num, den := C.gint(1), C.gint(1)
	C.gst_structure_get_fraction(c.structure(), cString("pixel-aspect-ratio"), &num, &den)
	return cmp.Or(frame.Ratio{Num: int(num), Den: int(den)}.Reduced(), frame.Square)
}

// Name is the element's name in its pipeline.
func (e *Element) Name() string {
	return takeString(C.gst_object_get_name((*C.GstObject)(unsafe.Pointer(e.self))))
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
