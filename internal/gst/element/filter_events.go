package element

// #include "element.h"
import "C"

import (
	"errors"
	"slices"
)

//export fpFilterEvent
func fpFilterEvent(pad *C.GstPad, parent *C.GstObject, event *C.GstEvent) C.gboolean {
	f := instanceOf(parent).filter.Load()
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
		f.held.drop(C.GST_EVENT_SEGMENT, C.GST_EVENT_STREAM_GROUP_DONE) // as a flush takes them off a pad
	case C.GST_EVENT_STREAM_START:
		f.flow.CompareAndSwap(C.GST_FLOW_EOS, C.GST_FLOW_OK)
		f.held.drop()
		f.turns = f.AppliesOrientation()
		f.tags, f.stale = orientationTags{}, f.turns
		f.NewInput()
	case C.GST_EVENT_SEGMENT:
		f.flow.CompareAndSwap(C.GST_FLOW_EOS, C.GST_FLOW_OK)
	case C.GST_EVENT_TAG:
		if before := f.tags.orientation; f.turns {
			event = f.tags.take(event)
			f.stale = f.stale || f.tags.orientation != before
		}
	case C.GST_EVENT_GAP:
		f.negotiateNow()
	case C.GST_EVENT_EOS:
		f.end()
	}
	if followsCaps(event) && f.stale {
		f.held = append(f.held, event)
		return C.TRUE
	}
	return C.gst_pad_event_default(pad, parent, event)
}

func (f *runningFilter) setCaps(event *C.GstEvent) C.gboolean {
	var caps *C.GstCaps
	C.gst_event_parse_caps(event, &caps)
	offered, err := capsOf(caps).Video()
	f.offered, f.in = offered, nil
	if err != nil {
		return f.refuse(err)
	}
	f.flow.CompareAndSwap(C.GST_FLOW_NOT_NEGOTIATED, C.GST_FLOW_OK)
	f.stale = f.turns
	if f.stale {
		return C.TRUE
	}
	return f.negotiate()
}

// negotiateNow negotiates without waiting for a buffer, and sends the events that were held back.
func (f *runningFilter) negotiateNow() {
	if f.stale && f.offered != nil && f.ok() {
		f.negotiate()
	}
	f.held.push(f.element.srcPad)
}

func (f *runningFilter) end() {
	f.negotiateNow()
	// No further buffer will carry this failure back to the source.
	if flow := f.flow.Load(); flow == C.GST_FLOW_NOT_LINKED {
		f.element.check(errors.New("nothing is linked to take the frames"))
	} else if flow == C.GST_FLOW_NOT_NEGOTIATED && f.in != nil {
		f.element.check(errors.New("the next element refused the frames"))
	}
}

// followsCaps reports whether an event belongs between the caps and the next buffer.
func followsCaps(event *C.GstEvent) bool {
	const stickyInStream = C.GST_EVENT_TYPE_STICKY | C.GST_EVENT_TYPE_SERIALIZED
	return C.gst_event_type_get_flags(event._type)&stickyInStream == stickyInStream &&
		event._type != C.GST_EVENT_STREAM_START && event._type != C.GST_EVENT_EOS
}

// heldEvents are the events that cannot be sent before the output's caps.
type heldEvents []*C.GstEvent

func (h *heldEvents) push(pad *C.GstPad) {
	for _, event := range *h {
		C.gst_pad_push_event(pad, event)
	}
	*h = nil
}

// drop frees the events of those types, or every event if no type is given.
func (h *heldEvents) drop(types ...C.GstEventType) {
	*h = slices.DeleteFunc(*h, func(event *C.GstEvent) bool {
		if types != nil && !slices.Contains(types, event._type) {
			return false
		}
		C.gst_event_unref(event)
		return true
	})
}
