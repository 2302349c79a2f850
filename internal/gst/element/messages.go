package element

// #include "element.h"
import "C"

import (
	"slices"
	"strings"
	"unsafe"

	"github.com/go-gst/go-gst/gst"

	"github.com/framepipe/framepipe/internal/backend"
)

func post(element *C.GstElement, kind C.GstMessageType, text string) {
	C.fp_post(element, kind, cString(strings.ToValidUTF8(text, "\uFFFD")))
}

// post writes a message to the element's debug category too.
func (e *Instance) post(kind C.GstMessageType, level C.GstDebugLevel, text string) {
	e.logf(level, "%s", text)
	post(e.self, kind, text)
}

// Fail posts an error on the bus in the name of any element.
func Fail(element *gst.Element, err error) {
	post((*C.GstElement)(element.Unsafe()), C.GST_MESSAGE_ERROR, err.Error())
}

// check posts an error on the bus, if there is one, and reports success.
func (e *Instance) check(err error) C.gboolean {
	if err != nil {
		e.post(C.GST_MESSAGE_ERROR, C.GST_LEVEL_ERROR, err.Error())
	}
	return gboolean(err == nil)
}

// Warn posts a warning on the bus.
func (e *Instance) Warn(text string) { e.post(C.GST_MESSAGE_WARNING, C.GST_LEVEL_WARNING, text) }

// Inform posts an info message on the bus.
func (e *Instance) Inform(text string) { e.post(C.GST_MESSAGE_INFO, C.GST_LEVEL_INFO, text) }

// Decoding is how much a source had to decode for one input.
type Decoding struct {
	Packets int64
	// Unplanned, if set, is why no packet could be left out.
	Unplanned string
	// JPEG is set for JPEG stills and Motion JPEG, and Empty where no frame was chosen.
	JPEG, Empty bool
}

// ReportDecoding posts a Decoding on the bus.
func (e *Instance) ReportDecoding(d Decoding) {
	C.fp_post_decoding(e.self, C.gint64(d.Packets), cString(d.Unplanned), gboolean(d.JPEG), gboolean(d.Empty))
}

// ReportDropped posts that so many more frames were left out for a cause.
func (e *Instance) ReportDropped(cause string, frames int64) {
	C.fp_post_dropped(e.self, cString(cause), C.gint64(frames))
}

const onCPU = "running on the CPU: "

// NewStage returns the choice of a back end for one input, which posts on the bus what ran.
func (e *Instance) NewStage(request backend.Request) *backend.Stage {
	stage := backend.NewStage(request, func(use backend.Use) {
		e.meter.Used(use)
		e.logf(C.GST_LEVEL_INFO, "back end: %s", use.Backend)
		C.fp_post_backend(e.self, cString(use.Backend.String()), cString(use.Reason))
		if use.Reason != "" {
			e.Inform(onCPU + use.Reason)
		}
	})
	stage.InBackground = e.InBackground
	return stage
}

// Observer receives the messages that only our elements post.
type Observer interface {
	Used(element string, use backend.Use)
	Decoded(Decoding)
	Dropped(cause string, frames int64)
	// Informed receives what an element passed to Inform, such as that a camera is back.
	Informed(text string)
}

// Dispatch passes a GstMessage to the observer, if it is one of those that the observer takes.
func Dispatch(native unsafe.Pointer, observer Observer) {
	message := (*C.GstMessage)(native)
	s := C.gst_message_get_structure(message)
	switch {
	case message._type == C.GST_MESSAGE_INFO && C.fp_is_ours(C.gpointer(message.src)) != 0:
		var info *C.GError
		C.gst_message_parse_info(message, &info, nil)
		defer C.g_error_free(info)
		if text := C.GoString(info.message); !strings.HasPrefix(text, onCPU) {
			observer.Informed(text)
		}
	case C.gst_message_has_name(message, cString(C.BACKEND_MESSAGE)) != 0:
		choice := backend.Choice(slices.Index(backend.Names, field(s, "backend")))
		observer.Used(C.GoString(message.src.name), backend.Use{Backend: choice, Reason: field(s, "reason")})
	case C.gst_message_has_name(message, cString(C.DROPPED_MESSAGE)) != 0:
		var frames C.gint64
		C.gst_structure_get_int64(s, cString("frames"), &frames)
		observer.Dropped(field(s, "cause"), int64(frames))
	case C.gst_message_has_name(message, cString(C.DECODING_MESSAGE)) != 0:
		var packets C.gint64
		var jpeg, empty C.gboolean
		C.gst_structure_get_int64(s, cString("packets"), &packets)
		C.gst_structure_get_boolean(s, cString("jpeg"), &jpeg)
		C.gst_structure_get_boolean(s, cString("empty"), &empty)
		observer.Decoded(Decoding{int64(packets), field(s, "unplanned"), jpeg != 0, empty != 0})
	}
}

func field(s *C.GstStructure, name string) string {
	return C.GoString(C.gst_structure_get_string(s, cString(name)))
}
