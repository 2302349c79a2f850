package gstx

// #include "pipeline.h"
import "C"

import (
	"strings"
	"sync/atomic"
	"unsafe"

	"github.com/framepipe/framepipe/internal/backend"
)

// Element is the GStreamer element that a Source, Filter or Sink works in.
type Element struct {
	self            *C.GstElement
	sinkPad, srcPad *C.GstPad
	gauge           gauge
	// Activity is for a source to raise whenever it gets any further.
	Activity atomic.Int64

	// One of these is set between start and stop.
	source atomic.Pointer[runningSource]
	filter atomic.Pointer[runningFilter]
	sink   atomic.Pointer[Sink]
}

//export fpStart
func fpStart(element *C.GstElement) C.gboolean {
	i := instanceOf(element)
	return i.element().check(i.start())
}

//export fpStop
func fpStop(element *C.GstElement) C.gboolean {
	e := instanceOf(element).element()
	if source := e.source.Swap(nil); source != nil {
		e.gauge.sourceStopped(source.Source)
		source.Close()
	}
	if filter := e.filter.Swap(nil); filter != nil {
		filter.close()
	}
	if sink := e.sink.Swap(nil); sink != nil {
		(*sink).Close()
	}
	return C.TRUE
}

// check posts an error on the bus, if there is one, and reports success.
func (e *Element) check(err error) C.gboolean {
	if err != nil {
		e.post(C.GST_MESSAGE_ERROR, err.Error())
	}
	return gboolean(err == nil)
}

func (e *Element) post(kind C.GstMessageType, text string) {
	C.fp_post(e.self, kind, cString(strings.ToValidUTF8(text, "\uFFFD")))
}

// Warn posts a warning on the bus.
func (e *Element) Warn(text string) { e.post(C.GST_MESSAGE_WARNING, text) }

// Decoding is how much a source had to decode for one input.
type Decoding struct {
	Packets int64
	// Unplanned, if set, is why no packet could be left out.
	Unplanned string
	// JPEG is set for JPEG stills and Motion JPEG, and Empty where no frame was chosen.
	JPEG, Empty bool
}

// ReportDecoding tells the bus.
func (e *Element) ReportDecoding(d Decoding) {
	C.fp_post_decoding(e.self, C.gint64(d.Packets), cString(d.Unplanned), gboolean(d.JPEG), gboolean(d.Empty))
}

const onCPU = "running on the CPU: "

// NewStage returns a back-end choice for one input that tells the bus what ran.
func (e *Element) NewStage(request backend.Request) *backend.Stage {
	stage := backend.NewStage(request, func(use backend.Use) {
		e.gauge.countUse(use)
		C.fp_post_backend(e.self, cString(use.Backend.String()), cString(use.Reason))
		if use.Reason != "" {
			e.post(C.GST_MESSAGE_INFO, onCPU+use.Reason)
		}
	})
	stage.Aside = e.Aside
	return stage
}

// Aside does work on a goroutine of the element's own, and counts it as the element's.
func (e *Element) Aside(work func()) { e.gauge.countAside(work) }

// PipelineID is equal for the elements of one pipeline, and differs between pipelines that exist at once.
func (e *Element) PipelineID() uintptr {
	top := (*C.GstObject)(unsafe.Pointer(e.self))
	for top.parent != nil {
		top = top.parent
	}
	return uintptr(unsafe.Pointer(top))
}
