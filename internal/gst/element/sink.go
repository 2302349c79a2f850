package element

// #include "element.h"
import "C"

import (
	"errors"
	"net/url"
	"unsafe"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/gst/media"
)

// Sink consumes buffers, one at a time. It borrows the caps and the buffers.
type Sink interface {
	// NewInput marks the start of another stream.
	NewInput()
	SetCaps(media.Caps) error
	// Write returns ErrEnough to end the stream quietly.
	Write(media.Buffer) error
	// End is called at the end of the stream, unless any element of the pipeline has failed.
	End() error
	Close()
}

// ErrEnough says that a sink wants no more.
var ErrEnough = errors.New("no more frames are wanted")

func (e *Instance) initSink() {
	sink := (*C.GstBaseSink)(unsafe.Pointer(e.self))
	e.sinkPad = sink.sinkpad
	C.gst_base_sink_set_sync(sink, C.FALSE)
	C.gst_base_sink_set_last_sample_enabled(sink, C.FALSE)
}

//export fpSinkNewInput
func fpSinkNewInput(base *C.GstBaseSink) {
	if sink := instanceOf(base).sink.Load(); sink != nil {
		(*sink).NewInput()
	}
}

//export fpSinkSetCaps
func fpSinkSetCaps(base *C.GstBaseSink, caps *C.GstCaps) C.gboolean {
	e := instanceOf(base)
	return e.check((*e.sink.Load()).SetCaps(capsOf(caps)))
}

//export fpSinkRender
func fpSinkRender(base *C.GstBaseSink, buffer *C.GstBuffer) C.GstFlowReturn {
	e := instanceOf(base)
	err := (*e.sink.Load()).Write(bufferOf(buffer))
	if errors.Is(err, ErrEnough) {
		return C.GST_FLOW_EOS
	}
	if e.check(err) == C.FALSE {
		return C.GST_FLOW_ERROR
	}
	return C.GST_FLOW_OK
}

//export fpSinkEnd
func fpSinkEnd(base *C.GstBaseSink) {
	e := instanceOf(base)
	if sink := e.sink.Load(); sink != nil {
		e.check((*sink).End())
	}
}

//export fpSinkCaps
func fpSinkCaps(base *C.GstBaseSink) *C.GstCaps {
	takes, _, _ := objectOf(base).caps()
	return parseCaps(takes)
}

// Upstream asks what the pipeline reads. Source is the path in the source's URI,
// if it has one; Name is given only by our own source.
func (e *Instance) Upstream() frame.Input {
	query := C.gst_query_new_uri()
	defer C.gst_query_unref(query)
	C.gst_pad_peer_query(e.sinkPad, query)
	var input frame.Input
	input.Name, _ = url.PathUnescape(field(C.gst_query_get_structure(query), C.URI_QUERY_NAME))
	if uri, err := url.Parse(field(C.gst_query_get_structure(query), "uri")); err == nil {
		input.Source = uri.Path
	}
	return input
}

// UpstreamIsLive reports whether the source says that it is live, as a capture device does.
func (e *Instance) UpstreamIsLive() bool {
	query := C.gst_query_new_latency()
	defer C.gst_query_unref(query)
	var live C.gboolean
	if C.gst_pad_peer_query(e.sinkPad, query) != 0 {
		C.gst_query_parse_latency(query, &live, nil, nil)
	}
	return live != 0
}
