// Package pipeline builds, links, plays and measures GStreamer pipelines, and relays
// the frames of a live source from one pipeline to another.
package pipeline

// #cgo pkg-config: gstreamer-1.0 gstreamer-base-1.0
// #include "pipeline.h"
import "C"

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/cgo"
	"sync/atomic"
	"unsafe"

	"github.com/go-gst/go-gst/gst"

	"github.com/framepipe/framepipe/internal/gst/element"
	"github.com/framepipe/framepipe/internal/property"
)

// Pipeline is a graph of elements that is freed by Close, not by a finalizer.
type Pipeline struct {
	bin      *gst.Pipeline
	bus      *C.GstBus
	elements []*gst.Element
	// inlets and outlet are set where the pipeline ends or starts at a Relay.
	inlets []*inlet
	outlet *outlet
	// bridges are those of the relays, which last as long as any pipeline at them.
	bridges []*C.GstElement
	handles []cgo.Handle
	// first is set if the first element is ours. It stays valid after Close.
	first atomic.Pointer[element.Instance]
}

// New returns an empty pipeline.
func New(name string) (*Pipeline, error) {
	bin, err := gst.NewPipeline(name)
	if err != nil {
		return nil, err
	}
	return &Pipeline{bin: bin, bus: C.gst_element_get_bus(native(bin.Element))}, nil
}

func native(element *gst.Element) *C.GstElement { return (*C.GstElement)(element.Unsafe()) }

// Add makes an element and sets its properties. Without a name it gets one of its own.
func (p *Pipeline) Add(factory, name string, values ...property.Value) (*gst.Element, error) {
	if name == "" {
		name = fmt.Sprintf("%s%d", unnamed, len(p.elements))
	}
	added, err := gst.NewElementWithName(factory, name)
	if err != nil {
		return nil, fmt.Errorf("GStreamer cannot make the element %s; is its plugin installed?", factory)
	}
	if len(p.elements) == 0 {
		p.first.Store(element.Of(added))
	}
	p.elements = append(p.elements, added)
	for _, value := range values {
		Set(added, value)
	}
	return added, p.bin.Add(added)
}

// unnamed starts the names of the elements that are not stages.
const unnamed = "\x01"

// Set sets a property, if the element has it. Text stays as it is, where GStreamer's
// parser would unquote it.
func Set(element *gst.Element, value property.Value) {
	C.fp_set_property((*C.GObject)(element.Unsafe()), cString(value.Name), cString(value.Text))
}

// Start sets the pipeline playing. If that fails, Wait returns the cause.
func (p *Pipeline) Start() (started bool) {
	if C.gst_element_set_state(native(p.bin.Element), C.GST_STATE_PLAYING) == C.GST_STATE_CHANGE_FAILURE {
		// This comes after the cause, if an element gave one.
		element.Fail(p.bin.Element, errors.New("the pipeline did not start"))
		return false
	}
	if p.outlet != nil {
		p.outlet.start()
	}
	return true
}

// Wait returns at the end of the stream, the first error or the end of ctx. An
// element's error is a *Failure.
func (p *Pipeline) Wait(ctx context.Context, observer Observer) error {
	woken := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(woken)
		C.gst_bus_post(p.bus, C.gst_message_new_application(nil, C.gst_structure_new_empty(cString("framepipe-stop"))))
	})
	defer func() {
		if !stop() {
			<-woken
		}
	}()
	for ctx.Err() == nil {
		message := C.gst_bus_timed_pop(p.bus, ^C.GstClockTime(0))
		if message == nil {
			return errors.New("the pipeline was stopped")
		}
		ended, err := p.dispatch(message, observer)
		C.gst_message_unref(message)
		if ended {
			return err
		}
	}
	return ctx.Err()
}

// Progress is the share of its input that the source has read, or 0 if unknown.
func (p *Pipeline) Progress() float64 {
	if first := p.first.Load(); first != nil {
		return first.Progress()
	}
	return 0
}

// Activity changes whenever our source reads or decodes a packet of a file, or receives some of it.
// It is 0 for other sources. Any goroutine may ask at any time, and never waits.
func (p *Pipeline) Activity() int64 {
	if first := p.first.Load(); first != nil {
		return first.Activity.Load()
	}
	return 0
}

// IsLive reports whether a stock source gives frames at a pace of its own. A bin such as
// rtspsrc knows only once it has connected, so it is judged by its URI.
func IsLive(source *gst.Element) bool { return C.fp_is_live(native(source)) != 0 }

// Close stops the pipeline, and frees it and its elements. It waits for every element,
// so it never returns if one is stuck.
func (p *Pipeline) Close() {
	for _, bridge := range p.bridges {
		defer C.gst_object_unref(C.gpointer(bridge))
	}
	for _, inlet := range p.inlets {
		inlet.relay.end()
		defer inlet.free()
	}
	if p.outlet != nil {
		p.outlet.finish()
	}
	C.gst_element_set_state(native(p.bin.Element), C.GST_STATE_NULL)
	if p.outlet != nil {
		p.outlet.free()
	}
	for _, handle := range p.handles {
		handle.Delete()
	}
	// Messages hold the pipeline, which holds the bus.
	C.gst_bus_set_flushing(p.bus, C.TRUE)
	C.gst_object_unref(C.gpointer(p.bus))
	for _, element := range append(p.elements, p.bin.Element) {
		runtime.SetFinalizer(element.Object.Object, nil)
		C.gst_object_unref(C.gpointer(element.Unsafe()))
	}
}

// cString is for arguments that C does not keep.
func cString(text string) *C.char { return (*C.char)(unsafe.Pointer(unsafe.StringData(text + "\x00"))) }

// takeString frees a GLib string, which may be NULL, and returns its text.
func takeString(text *C.gchar) string {
	defer C.g_free(C.gpointer(text))
	return C.GoString(text)
}
