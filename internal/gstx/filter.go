package gstx

// #include "gstx.h"
import "C"

import (
	"errors"
	"strings"
	"sync/atomic"
	"unsafe"

	"github.com/framepipe/framepipe/internal/frame"
)

// Filter makes one buffer of each picture. Several calls to Transform are at work
// at once, and their results leave in order; the other methods are called alone.
type Filter interface {
	// NewInput marks the start of another stream.
	NewInput()
	// Negotiate prepares for pictures of that kind, and sets the output's caps.
	Negotiate(in frame.Video) error
	// Transform borrows the picture.
	Transform(*frame.Picture) (Buffer, error)
	Close()
}

type runningFilter struct {
	Filter
	element *Element
	work    *orderedWork[*job]
	// offered is the last input caps, and in the same once they are negotiated.
	offered, in *VideoCaps
	refusal     string
	// flow is the first result that was not OK since the last flush.
	flow atomic.Int32
}

// job is one buffer on its way through.
type job struct {
	filter  *runningFilter
	in, out Buffer
	err     error
}

func newRunningFilter(e *Element, filter Filter) *runningFilter {
	filter.NewInput()
	return &runningFilter{Filter: filter, element: e, work: newOrderedWork[*job]()}
}

func (e *Element) initFilter() {
	class := (*C.GstElementClass)(unsafe.Pointer((*C.GTypeInstance)(unsafe.Pointer(e.self)).g_class))
	newPad := func(name string) *C.GstPad {
		return C.gst_pad_new_from_template(C.gst_element_class_get_pad_template(class, cString(name)), cString(name))
	}
	e.sinkPad, e.srcPad = newPad("sink"), newPad("src")
	C.fp_filter_pads_init(e.sinkPad, e.srcPad)
	C.gst_element_add_pad(e.self, e.sinkPad)
	C.gst_element_add_pad(e.self, e.srcPad)
}

//export fpFilterChain
func fpFilterChain(_ *C.GstPad, parent *C.GstObject, buffer *C.GstBuffer) C.GstFlowReturn {
	f := instanceOf(parent).element().filter.Load()
	if C.gst_pad_needs_reconfigure(f.element.srcPad) != 0 && f.offered != nil && f.ok() {
		f.negotiate()
	}
	if f.in == nil {
		f.fail(C.GST_FLOW_NOT_NEGOTIATED)
	}
	if !f.ok() {
		C.gst_buffer_unref(buffer)
		return f.report()
	}
	f.work.add(&job{filter: f, in: Buffer{buffer}}, int(f.in.info.size))
	return C.GST_FLOW_OK
}

func (f *runningFilter) ok() bool { return f.flow.Load() == C.GST_FLOW_OK }

func (f *runningFilter) fail(flow C.GstFlowReturn) { f.flow.CompareAndSwap(C.GST_FLOW_OK, int32(flow)) }

// report hands a failure upstream. A missing link is reported once only: behind a
// tee it is no error, and the link may yet be made.
func (f *runningFilter) report() C.GstFlowReturn {
	flow := f.flow.Load()
	f.flow.CompareAndSwap(C.GST_FLOW_NOT_LINKED, C.GST_FLOW_OK)
	return C.GstFlowReturn(flow)
}

func (j *job) run() {
	if !j.filter.ok() {
		return
	}
	picture, err := j.filter.in.Picture(j.in)
	if j.err = err; err != nil {
		return
	}
	defer picture.Release()
	if j.out, j.err = j.filter.Transform(picture); j.err == nil {
		C.fp_buffer_inherit(j.out.native, j.in.native)
	}
}

func (j *job) deliver() {
	f := j.filter
	j.in.release()
	switch {
	case !f.ok():
		j.out.release()
	case f.element.check(j.err) == C.FALSE:
		f.fail(C.GST_FLOW_ERROR)
	case j.out.native != nil:
		f.fail(C.gst_pad_push(f.element.srcPad, j.out.native))
	}
}

func (f *runningFilter) negotiate() C.gboolean {
	f.work.drain()
	C.gst_pad_check_reconfigure(f.element.srcPad)
	f.in = nil
	if err := f.Negotiate(f.offered.Video); err != nil {
		return f.refuse(err)
	}
	f.in, f.refusal = f.offered, ""
	return C.TRUE
}

// refuse says why once, though upstream offers refused caps again and again.
func (f *runningFilter) refuse(cause error) C.gboolean {
	if cause.Error() != f.refusal {
		f.refusal = cause.Error()
		f.element.check(cause)
	}
	return C.FALSE
}

//export fpFilterEvent
func fpFilterEvent(pad *C.GstPad, parent *C.GstObject, event *C.GstEvent) C.gboolean {
	f := instanceOf(parent).element().filter.Load()
	if f == nil {
		return C.gst_pad_event_default(pad, parent, event)
	}
	if C.fp_event_is_serialized(event) != 0 {
		f.work.drain()
	}
	switch event._type {
	case C.GST_EVENT_CAPS:
		defer C.gst_event_unref(event)
		return f.setCaps(event)
	case C.GST_EVENT_FLUSH_START:
		f.flow.Store(C.GST_FLOW_FLUSHING)
	case C.GST_EVENT_FLUSH_STOP:
		f.flow.Store(C.GST_FLOW_OK)
	case C.GST_EVENT_STREAM_START:
		f.flow.CompareAndSwap(C.GST_FLOW_EOS, C.GST_FLOW_OK)
		f.NewInput()
	case C.GST_EVENT_SEGMENT:
		f.flow.CompareAndSwap(C.GST_FLOW_EOS, C.GST_FLOW_OK)
	case C.GST_EVENT_EOS:
		// No further buffer will carry this failure back to the source.
		if flow := f.flow.Load(); flow == C.GST_FLOW_NOT_LINKED {
			f.element.check(errors.New("nothing is linked to take the frames"))
		} else if flow == C.GST_FLOW_NOT_NEGOTIATED && f.in != nil {
			f.element.check(errors.New("the next element refused the frames"))
		}
	}
	return C.gst_pad_event_default(pad, parent, event)
}

func (f *runningFilter) setCaps(event *C.GstEvent) C.gboolean {
	var caps *C.GstCaps
	C.gst_event_parse_caps(event, &caps)
	offered, err := Caps{caps}.Video()
	f.offered, f.in = offered, nil
	if err != nil {
		return f.refuse(err)
	}
	f.flow.CompareAndSwap(C.GST_FLOW_NOT_NEGOTIATED, C.GST_FLOW_OK)
	return f.negotiate()
}

//export fpFilterDrain
func fpFilterDrain(parent *C.GstObject) {
	if f := instanceOf(parent).element().filter.Load(); f != nil {
		f.work.drain()
	}
}

//export fpFilterCaps
func fpFilterCaps(pad *C.GstPad, parent *C.GstObject, query *C.GstQuery) {
	i := instanceOf(parent)
	e := i.element()
	own, src, unchanged := i.caps()
	other := e.srcPad
	if pad == e.srcPad {
		own, other = src, e.sinkPad
	}
	var filter *C.GstCaps
	C.gst_query_parse_caps(query, &filter)
	fields := C.g_strsplit(cString(strings.Join(unchanged, ",")), cString(","), 0)
	defer C.g_strfreev(fields)
	result := C.fp_proxy_caps(other, C.gst_caps_from_string(cString(own)), fields, filter)
	defer C.gst_caps_unref(result)
	C.gst_query_set_caps_result(query, result)
}

func (f *runningFilter) close() {
	f.flow.Store(C.GST_FLOW_FLUSHING)
	f.work.close()
	f.Close()
}
