package element

// #include "element.h"
// typedef struct {
//   guint64 timestamp, stream_time, running_time, duration, offset, offset_end;
// } Timing;
// Timing fp_sink_timing(GstElement *sink, GstBuffer *buffer);
// void fp_post_file(GstElement *sink, const char *filename, gint index, const char *input, gint64 frame, Timing timing);
import "C"

import (
	"errors"
	"net/url"
	"strings"
	"unsafe"

	"github.com/framepipe/framepipe/internal/address"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/gst/media"
	"github.com/framepipe/framepipe/internal/output"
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

// Timing returns the times of a buffer that the sink is writing.
func (e *Instance) Timing(buffer media.Buffer) output.Timing {
	t := C.fp_sink_timing(e.self, (*C.GstBuffer)(buffer.Unsafe()))
	return output.Timing{
		Timestamp: uint64(t.timestamp), StreamTime: uint64(t.stream_time), RunningTime: uint64(t.running_time),
		Duration: uint64(t.duration), Offset: uint64(t.offset), OffsetEnd: uint64(t.offset_end),
	}
}

// PostFile posts the message that a file is whole, with the fields that multifilesink's has, for its last frame.
func (e *Instance) PostFile(index int, last output.Stored) {
	text := func(s string) *C.char { return cString(strings.ToValidUTF8(s, "\uFFFD")) } // A structure takes only UTF-8.
	t := last.Timing
	C.fp_post_file(e.self, text(last.Path), C.gint(index), text(last.Name), C.gint64(last.Frame), C.Timing{
		timestamp: C.guint64(t.Timestamp), stream_time: C.guint64(t.StreamTime), running_time: C.guint64(t.RunningTime),
		duration: C.guint64(t.Duration), offset: C.guint64(t.Offset), offset_end: C.guint64(t.OffsetEnd),
	})
}

// Upstream asks what the pipeline reads. Source is the path in the source's URI,
// if it has one. Name is that of our own source, or else of the path, or else of the pipeline.
func (e *Instance) Upstream() frame.Input {
	query := C.gst_query_new_uri()
	defer C.gst_query_unref(query)
	C.gst_pad_peer_query(e.sinkPad, query)
	var input frame.Input
	input.Name, _ = url.PathUnescape(field(C.gst_query_get_structure(query), C.URI_QUERY_NAME))
	if uri, err := url.Parse(field(C.gst_query_get_structure(query), "uri")); err == nil {
		input.Source = uri.Path
	}
	if input.Name == "" && strings.Trim(input.Source, "/") != "" {
		input.Name = address.Name(input.Source)
	} else if input.Name == "" {
		input.Name = e.PipelineName()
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
