package selector

// #include "selector.h"
import "C"

import (
	"cmp"
	"errors"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/gst/element"
	"github.com/framepipe/framepipe/internal/gst/media"
	"github.com/framepipe/framepipe/internal/scene"
	"github.com/framepipe/framepipe/internal/scene/criteria"
)

// reportInterval is how often the counts of dropped frames are posted while frames come.
const reportInterval = time.Second

// worker belongs to the streaming thread, but for latency.
type worker struct {
	element   *element.Instance
	sink, src *C.GstPad
	settings  criteria.Settings
	request   backend.Request
	selector  *scene.Selector[held]

	caps *media.VideoCaps
	// flow is the first result of a push that was not OK, until upstream has been told.
	flow C.GstFlowReturn
	// prerolled is set once the sinks have been sent something since the start or a flush.
	prerolled bool

	// arrivals counts the frames, and lastTime is that of the latest. between is how far apart they come, or zero while that is unknown.
	arrivals          int64
	lastTime, between time.Duration
	latency           atomic.Int64
	// input and live make up an identity for a buffer that has none.
	input frame.Input
	live  bool

	// keptAny and fromCamera decide on a warning at the end. A camera may well see nothing for long.
	keptAny, fromCamera bool

	dropped  map[scene.Cause]int64
	reported time.Time
}

type held struct {
	native C.Held
	id     frame.Identity
}

func (h held) buffer() media.Buffer { return media.BufferAt(unsafe.Pointer(h.native.buffer)) }

// Start returns the worker of an element whose Class has Base.
func Start(e *element.Instance, settings criteria.Settings, request backend.Request) element.Worker {
	native := (*C.GstElement)(e.Unsafe())
	w := &worker{
		element: e, sink: (*C.GstPad)(native.sinkpads.data), src: (*C.GstPad)(native.srcpads.data),
		settings: settings, request: request, dropped: map[scene.Cause]int64{}, reported: time.Now(),
	}
	w.newInput()
	return w
}

func (w *worker) newInput() {
	host := scene.Host[held]{Keep: w.keep, Drop: w.drop, Warn: w.element.Warn}
	if job, name := w.element.Host().Job, w.element.Name(); job.Live != nil && !job.DryRun {
		host.NextShot = func() int64 { return job.Live.NextShot(name) }
	}
	w.selector, w.input = scene.NewSelector(w.settings, w.element.NewStage(w.request), host), frame.Input{}
}

func (w *worker) Close() { w.selector.Close() }

func (w *worker) take(buffer *C.GstBuffer) C.GstFlowReturn {
	h := held{native: C.fp_hold(w.sink, buffer)}
	if w.caps == nil {
		C.fp_held_free(h.native)
		return C.GST_FLOW_NOT_NEGOTIATED
	}
	h.id = w.identify(h.buffer())
	w.fromCamera = h.id.Live()
	if w.arrivals > 0 && w.between == 0 {
		w.setSpacing(h.id.Time - w.lastTime)
	}
	w.arrivals, w.lastTime = w.arrivals+1, h.id.Time
	w.preroll(h.buffer().Time())
	if err := w.add(h); err != nil {
		w.element.Fail(err)
		return C.GST_FLOW_ERROR
	}
	if time.Since(w.reported) >= reportInterval {
		w.report()
	}
	// While frames are dropped, no push would tell upstream that the pipeline is stopping.
	if w.element.Flushing() {
		return C.GST_FLOW_FLUSHING
	}
	flow := w.flow
	w.flow = C.GST_FLOW_OK
	return flow
}

// identify numbers the frames of a stock source, since a sink that counted them would miss the dropped ones.
func (w *worker) identify(buffer media.Buffer) frame.Identity {
	if id, found := buffer.Identity(); found {
		return id
	}
	if w.input.Name == "" {
		w.input, w.live = w.element.Upstream(), w.element.UpstreamIsLive()
	}
	id := frame.Identity{Input: w.input, Index: w.arrivals, Time: buffer.Time()}
	if w.live {
		id.Captured = time.Now()
	}
	return id
}

// preroll lets the sinks start without a frame. Beside a tee, one that waited would hold up the other branch, and with that this one.
func (w *worker) preroll(at time.Duration) {
	if !w.prerolled {
		w.prerolled = true
		C.gst_pad_push_event(w.src, C.gst_event_new_gap(C.GstClockTime(at), 0))
	}
}

func (w *worker) add(h held) error {
	picture, err := w.caps.Picture(h.buffer())
	if err != nil {
		C.fp_held_free(h.native)
		return err
	}
	defer picture.Release()
	f := scene.Frame{Picture: picture, Video: w.caps.Video, Time: h.id.Time}
	if w.settings.Mask != nil && !w.element.MayHaveMoved() {
		f.Mapping = h.buffer().Mapping()
	}
	return w.selector.Add(f, h)
}

func (w *worker) keep(h held, measures frame.Measures) {
	if w.keptAny = true; w.flow != C.GST_FLOW_OK {
		C.fp_held_free(h.native)
		return
	}
	// The buffer may still be mapped, if it is the one that has just come.
	h.native.buffer = (*C.GstBuffer)(unsafe.Pointer(C.gst_mini_object_make_writable(&h.native.buffer.mini_object)))
	h.id.Measures, h.id.Measured = measures, true
	h.buffer().SetIdentity(h.id)
	w.flow = C.fp_held_push(w.src, h.native)
}

func (w *worker) drop(h held, cause scene.Cause) {
	C.fp_held_free(h.native)
	if cause != scene.Discarded {
		w.dropped[cause]++
	}
}

func (w *worker) report() {
	for cause, frames := range w.dropped {
		w.element.ReportDropped(string(cause), frames)
	}
	clear(w.dropped)
	w.reported = time.Now()
}

// follow borrows an event, and reports whether it is to be sent on now.
func (w *worker) follow(event *C.GstEvent) bool {
	switch event._type {
	case C.GST_EVENT_CAPS:
		w.setCaps(event)
		return !w.selector.Holds() // Otherwise it goes with the next frame that came after it.
	case C.GST_EVENT_TAG, C.GST_EVENT_GAP:
		return !w.selector.Holds()
	case C.GST_EVENT_STREAM_START:
		w.drain()
		w.selector.Close()
		w.newInput()
	case C.GST_EVENT_SEGMENT, C.GST_EVENT_SEGMENT_DONE, C.GST_EVENT_STREAM_GROUP_DONE:
		w.drain()
	case C.GST_EVENT_EOS:
		if w.drain(); w.arrivals > 0 && !w.keptAny && !w.fromCamera {
			w.element.Warn("frameselect has dropped every frame")
		}
	case C.GST_EVENT_FLUSH_STOP:
		w.selector.Discard()
		w.flow, w.prerolled = C.GST_FLOW_OK, false
	}
	return true
}

func (w *worker) drain() {
	w.selector.Drain()
	w.report()
	// There may be no further buffer to carry this failure back to the source.
	if w.flow == C.GST_FLOW_NOT_NEGOTIATED {
		w.element.Fail(errors.New("the next element refused the frames"))
	}
	w.flow = C.GST_FLOW_OK
}

func (w *worker) setCaps(event *C.GstEvent) {
	var caps *C.GstCaps
	C.gst_event_parse_caps(event, &caps)
	var err error
	if w.caps, err = media.CapsAt(unsafe.Pointer(caps)).Video(); err != nil {
		w.element.Fail(err)
		return
	}
	w.setSpacing(cmp.Or(w.caps.Video.Rate.Period(), w.between))
}

// setSpacing says how far apart the frames come, on which the latency depends.
func (w *worker) setSpacing(between time.Duration) {
	w.between = max(0, between)
	if latency := int64(w.selector.Delay(w.between)); w.latency.Swap(latency) != latency {
		native := (*C.GstElement)(w.element.Unsafe())
		C.gst_element_post_message(native, C.gst_message_new_latency(&native.object))
	}
}
