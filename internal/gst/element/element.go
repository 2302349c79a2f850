// Package element makes a plain Go source, filter or sink a GStreamer element.
//
// Several of go-gst's vfuncs crash or free twice, and it frees buffers by finalizer. So go-gst
// only registers the types, and this package installs vfuncs of its own.
package element

// #cgo pkg-config: gstreamer-1.0 gstreamer-base-1.0 gstreamer-video-1.0
// #include "element.h"
import "C"

import (
	"sync/atomic"
	"unsafe"

	"github.com/go-gst/go-gst/gst"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/gst/media"
	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/source"
)

func bufferOf(native *C.GstBuffer) media.Buffer { return media.BufferAt(unsafe.Pointer(native)) }

func capsOf(native *C.GstCaps) media.Caps { return media.CapsAt(unsafe.Pointer(native)) }

func parseCaps(text string) *C.GstCaps { return C.gst_caps_from_string(cString(text)) }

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

// Instance is the GStreamer element that a Source, Filter or Sink works in.
type Instance struct {
	self            *C.GstElement
	sinkPad, srcPad *C.GstPad
	meter           Meter
	host            Host
	// Activity is for a source to raise whenever it gets any further.
	Activity atomic.Int64

	// One of these is set between start and stop.
	source atomic.Pointer[runningSource]
	filter atomic.Pointer[runningFilter]
	sink   atomic.Pointer[Sink]
	worker atomic.Pointer[Worker]
}

// Of returns the Instance behind an element, or nil if it is a stock element.
func Of(element *gst.Element) *Instance {
	if C.fp_is_ours(C.gpointer(element.Unsafe())) == 0 {
		return nil
	}
	return instanceOf((*C.GstElement)(element.Unsafe()))
}

// Host is what a program that runs an element gives it beyond its properties. Each element
// takes the fields that apply to it. Under gst-launch, the Host is zero.
type Host struct {
	// Control and IsFile are for a source, as in source.Settings.
	Control *source.Control
	IsFile  bool
	// Opened, if set, is given what a source has opened, with the element's name.
	Opened func(name string, opened *source.Source)
	// InBatch keeps a source from acting as a live one, which would let a mixer go on without its first frames.
	InBatch bool
	// Job is for a sink.
	Job output.Job
}

// Give hands a Host to an element that has not started. A stock element ignores it.
func Give(element *gst.Element, host Host) {
	if e := Of(element); e != nil {
		e.host = host
	}
}

// Host returns what the element was given.
func (e *Instance) Host() Host { return e.host }

// Progress is the share of its input that a running source has read, or 0 if unknown.
func (e *Instance) Progress() float64 {
	if source := e.source.Load(); source != nil {
		return source.Progress()
	}
	return 0
}

//export fpStart
func fpStart(element *C.GstElement) C.gboolean {
	o := objectOf(element)
	return o.instance().check(o.start())
}

//export fpStop
func fpStop(element *C.GstElement) C.gboolean {
	defer objectOf(element).endUse()
	e := instanceOf(element)
	if source := e.source.Swap(nil); source != nil {
		e.meter.SourceStopped(source.Source)
		source.Close()
	}
	if filter := e.filter.Swap(nil); filter != nil {
		filter.close()
	}
	if sink := e.sink.Swap(nil); sink != nil {
		(*sink).Close()
	}
	if worker := e.worker.Swap(nil); worker != nil {
		(*worker).Close()
	}
	return C.TRUE
}

// Meter counts the work that an element does outside its chain function.
type Meter interface {
	// Work runs work, and counts both its wall time and its CPU time.
	Work(work func())
	// InBackground runs work that some other counted work waits for, and counts only its CPU time.
	InBackground(work func())
	Used(backend.Use)
	SourceStarted(Source)
	SourceStopped(Source)
}

type noMeter struct{}

func (noMeter) Work(work func())         { work() }
func (noMeter) InBackground(work func()) { work() }
func (noMeter) Used(backend.Use)         {}
func (noMeter) SourceStarted(Source)     {}
func (noMeter) SourceStopped(Source)     {}

// SetMeter attaches a meter to an element that is not yet playing.
func (e *Instance) SetMeter(meter Meter) { e.meter = meter }

// InBackground runs work for a goroutine that the element started, and counts it as the element's.
func (e *Instance) InBackground(work func()) { e.meter.InBackground(work) }

// Name is the element's name in its pipeline.
func (e *Instance) Name() string { return takeString(C.gst_object_get_name(&e.self.object)) }

// topBin is the outermost bin that holds the element.
func (e *Instance) topBin() *C.GstObject {
	top := &e.self.object
	for top.parent != nil {
		top = top.parent
	}
	return top
}

// PipelineName is the name of the outermost bin that holds the element.
func (e *Instance) PipelineName() string { return takeString(C.gst_object_get_name(e.topBin())) }

// PipelineID is equal for the elements of one pipeline, and differs between pipelines that exist at once.
func (e *Instance) PipelineID() uintptr { return uintptr(unsafe.Pointer(e.topBin())) }
