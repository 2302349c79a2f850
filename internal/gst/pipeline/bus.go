package pipeline

// #include "pipeline.h"
import "C"

import (
	"cmp"
	"strings"
	"unsafe"

	"github.com/framepipe/framepipe/internal/gst/element"
)

// Observer receives the messages that do not end a pipeline.
type Observer interface {
	element.Observer
	Warned(text string)
}

// Failure is an element's error.
type Failure struct {
	// Element is the name that it was added under, if it has one.
	Element string
	Text    string
	// OfResource is set where a device, port or file could not be had, and OfLogin where that was for want of the right password.
	OfResource, OfLogin bool
}

func (f *Failure) Error() string { return f.Text }

func (p *Pipeline) dispatch(message *C.GstMessage, observer Observer) (ended bool, err error) {
	switch message._type {
	case C.GST_MESSAGE_EOS:
		return true, nil
	case C.GST_MESSAGE_ERROR:
		return true, p.failure(message)
	case C.GST_MESSAGE_WARNING:
		observer.Warned(p.failure(message).Text)
	case C.GST_MESSAGE_LATENCY:
		C.gst_bin_recalculate_latency((*C.GstBin)(p.bin.Unsafe()))
	case C.GST_MESSAGE_INFO, C.GST_MESSAGE_ELEMENT:
		element.Dispatch(unsafe.Pointer(message), observer)
	}
	return false, nil
}

// failure reads an error or a warning. Stock elements say "Internal data stream error",
// and keep the cause in the last line of their debug text.
func (p *Pipeline) failure(message *C.GstMessage) *Failure {
	var problem *C.GError
	var debug *C.gchar
	if message._type == C.GST_MESSAGE_ERROR {
		C.gst_message_parse_error(message, &problem, &debug)
	} else {
		C.gst_message_parse_warning(message, &problem, &debug)
	}
	defer C.g_error_free(problem)
	f := &Failure{Element: p.stageOf(message.src), Text: C.GoString(problem.message), OfResource: problem.domain == C.gst_resource_error_quark()}
	f.OfLogin = f.OfResource && problem.code == C.GST_RESOURCE_ERROR_NOT_AUTHORIZED
	detail := takeString(debug)
	if strings.Contains(detail, "not-negotiated") {
		if refusal := p.findRefusal(); refusal != nil {
			return refusal
		}
	}
	if _, cause, found := strings.Cut(strings.TrimSpace(detail), "\n"); found {
		f.Text = strings.TrimSuffix(f.Text, ".") + " (" + strings.ReplaceAll(cause, "\n", "; ") + ")"
	}
	if f.Element != "" && !strings.HasPrefix(detail, "framepipe") {
		f.Text = f.Element + ": " + f.Text
	}
	return f
}

// stageOf names the element that an object is or is inside.
func (p *Pipeline) stageOf(object *C.GstObject) string {
	for _, element := range p.elements {
		stage := &native(element).object
		if name := C.GoString(stage.name); !strings.HasPrefix(name, unnamed) && C.gst_object_has_as_ancestor(object, stage) != 0 {
			return name
		}
	}
	return ""
}

// findRefusal finds the stage at which negotiation stopped: the first that is offered
// caps and has none.
func (p *Pipeline) findRefusal() *Failure {
	var offered string
	for _, element := range p.elements {
		name := C.GoString(native(element).object.name)
		offered = cmp.Or(offered, takeString(C.fp_refused_caps(native(element))))
		if offered != "" && !strings.HasPrefix(name, unnamed) {
			return &Failure{Element: name, Text: name + ", or a stage after it, does not take " + plainCaps(offered) + "; put colorconv or videoconvert before the one that needs another format"}
		}
	}
	return nil
}
