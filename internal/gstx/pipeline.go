package gstx

// #include "gstx.h"
import "C"

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"unsafe"

	"github.com/go-gst/go-glib/glib"
	"github.com/go-gst/go-gst/gst"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/property"
)

// Pipeline is a chain of elements that is freed by Close, not by a finalizer.
type Pipeline struct {
	*gst.Pipeline
	elements []*gst.Element
}

// NewPipeline returns an empty pipeline.
func NewPipeline(name string) (*Pipeline, error) {
	pipeline, err := gst.NewPipeline(name)
	return &Pipeline{Pipeline: pipeline}, err
}

// Append makes an element, sets its properties and links it after the last one.
func (p *Pipeline) Append(factory, name string, values []property.Value) (*gst.Element, error) {
	element, err := gst.NewElementWithName(factory, name)
	if err != nil {
		return nil, err
	}
	p.elements = append(p.elements, element)
	for _, value := range values {
		setProperty(element, value)
	}
	if err := p.Add(element); err != nil {
		return nil, err
	}
	if count := len(p.elements); count > 1 && p.elements[count-2].Link(element) != nil {
		return nil, fmt.Errorf("%s cannot take what %s gives", name, p.elements[count-2].GetName())
	}
	return element, nil
}

// setProperty keeps text as it is, where GStreamer's parser would unquote it.
func setProperty(element *gst.Element, value property.Value) {
	if kind, _ := element.GetPropertyType(value.Name); kind != glib.TYPE_STRING {
		element.SetArg(value.Name, value.Text)
		return
	}
	var text C.GValue
	C.g_value_init(&text, C.G_TYPE_STRING)
	defer C.g_value_unset(&text)
	C.g_value_set_string(&text, cString(value.Text))
	C.g_object_set_property((*C.GObject)(element.Unsafe()), cString(value.Name), &text)
}

// Observer hears from a pipeline's elements, which it knows by name.
type Observer interface {
	Used(element string, use backend.Use)
	Decoded(Decoding)
	Warned(element, text string)
}

// Run plays until the end of the stream, the first error or the end of ctx, and
// then stops the pipeline.
func (p *Pipeline) Run(ctx context.Context, observer Observer) error {
	self := (*C.GstElement)(p.Unsafe())
	bus := C.gst_element_get_bus(self)
	defer C.gst_object_unref(C.gpointer(bus))
	defer C.gst_element_set_state(self, C.GST_STATE_NULL)

	woken := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(woken)
		C.gst_bus_post(bus, C.gst_message_new_application(nil, C.gst_structure_new_empty(cString("framepipe-stop"))))
	})
	defer func() {
		if !stop() {
			<-woken
		}
	}()

	timeout := ^C.GstClockTime(0)
	if C.gst_element_set_state(self, C.GST_STATE_PLAYING) == C.GST_STATE_CHANGE_FAILURE {
		timeout = 0 // the cause is on the bus already
	}
	for ctx.Err() == nil {
		message := C.gst_bus_timed_pop(bus, timeout)
		if message == nil {
			return errors.New("the pipeline did not start")
		}
		ended, err := dispatch(message, observer)
		C.gst_message_unref(message)
		if ended {
			return err
		}
	}
	return ctx.Err()
}

func dispatch(message *C.GstMessage, observer Observer) (ended bool, err error) {
	var problem *C.GError
	defer C.g_clear_error(&problem)
	switch message._type {
	case C.GST_MESSAGE_EOS:
		return true, nil
	case C.GST_MESSAGE_ERROR:
		C.gst_message_parse_error(message, &problem, nil)
		return true, errors.New(C.GoString(problem.message))
	case C.GST_MESSAGE_WARNING:
		C.gst_message_parse_warning(message, &problem, nil)
		observer.Warned(C.GoString(message.src.name), C.GoString(problem.message))
	case C.GST_MESSAGE_ELEMENT:
		if s := C.gst_message_get_structure(message); C.gst_message_has_name(message, cString(C.BACKEND_MESSAGE)) != 0 {
			choice := backend.Choice(slices.Index(backend.Names, field(s, "backend")))
			observer.Used(C.GoString(message.src.name), backend.Use{Backend: choice, Reason: field(s, "reason")})
		} else if C.gst_message_has_name(message, cString(C.DECODING_MESSAGE)) != 0 {
			var packets C.gint64
			C.gst_structure_get_int64(s, cString("packets"), &packets)
			observer.Decoded(Decoding{int64(packets), field(s, "unplanned")})
		}
	}
	return false, nil
}

// Progress is the share of its input that the source has read, or 0 if unknown.
func (p *Pipeline) Progress() float64 {
	if source := instanceOf((*C.GstElement)(p.elements[0].Unsafe())).element().source.Load(); source != nil {
		return source.Progress()
	}
	return 0
}

// Close frees the pipeline and the elements that Append returned.
func (p *Pipeline) Close() {
	for _, element := range append(p.elements, p.Element) {
		object := element.Object.Object
		runtime.SetFinalizer(object, nil)
		C.gst_object_unref(C.gpointer(unsafe.Pointer(object.GObject)))
	}
}
