package gstx

// #include "pipeline.h"
import "C"

import (
	"cmp"
	"slices"
	"strings"
	"unsafe"

	"github.com/framepipe/framepipe/internal/backend"
)

// Observer hears from a pipeline's elements, which it knows by name.
type Observer interface {
	Used(element string, use backend.Use)
	Decoded(Decoding)
	Warned(text string)
	// Informed hears that trouble has passed.
	Informed(text string)
}

// Failure is an element's error.
type Failure struct {
	// Element is the name that it was added under, if it has one.
	Element string
	Text    string
	// OfResource is set where a device, port or file could not be had.
	OfResource bool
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
	case C.GST_MESSAGE_INFO:
		if text := p.failure(message).Text; C.fp_is_ours((*C.GstElement)(unsafe.Pointer(message.src))) != 0 && !strings.HasPrefix(text, onCPU) {
			observer.Informed(text)
		}
	case C.GST_MESSAGE_LATENCY:
		C.gst_bin_recalculate_latency((*C.GstBin)(p.bin.Unsafe()))
	case C.GST_MESSAGE_ELEMENT:
		if s := C.gst_message_get_structure(message); C.gst_message_has_name(message, cString(C.BACKEND_MESSAGE)) != 0 {
			choice := backend.Choice(slices.Index(backend.Names, field(s, "backend")))
			observer.Used(C.GoString(message.src.name), backend.Use{Backend: choice, Reason: field(s, "reason")})
		} else if C.gst_message_has_name(message, cString(C.DECODING_MESSAGE)) != 0 {
			var packets C.gint64
			C.gst_structure_get_int64(s, cString("packets"), &packets)
			var jpeg, empty C.gboolean
			C.gst_structure_get_boolean(s, cString("jpeg"), &jpeg)
			C.gst_structure_get_boolean(s, cString("empty"), &empty)
			observer.Decoded(Decoding{int64(packets), field(s, "unplanned"), jpeg != 0, empty != 0})
		}
	}
	return false, nil
}

// failure reads an error, a warning or a notice. Stock elements say "Internal data stream error",
// and keep the cause in the last line of their debug text.
func (p *Pipeline) failure(message *C.GstMessage) *Failure {
	var problem *C.GError
	var debug *C.gchar
	switch message._type {
	case C.GST_MESSAGE_ERROR:
		C.gst_message_parse_error(message, &problem, &debug)
	case C.GST_MESSAGE_WARNING:
		C.gst_message_parse_warning(message, &problem, &debug)
	default:
		C.gst_message_parse_info(message, &problem, &debug)
	}
	defer C.g_error_free(problem)
	f := &Failure{p.stageOf(message.src), C.GoString(problem.message), problem.domain == C.gst_resource_error_quark()}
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
		stage := (*C.GstObject)(unsafe.Pointer(native(element)))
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
		if offered = cmp.Or(offered, takeString(C.fp_refused_caps(native(element)))); offered != "" && !strings.HasPrefix(name, unnamed) {
			return &Failure{Element: name, Text: name + ", or a stage after it, does not take " + plainCaps(offered) + "; put colorconv or videoconvert before the one that needs another format"}
		}
	}
	return nil
}
