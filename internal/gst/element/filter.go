package element

// #include "element.h"
import "C"

import (
	"slices"
	"strings"
	"sync/atomic"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/gst/media"
)

// Filter makes one buffer of each picture. Transform is called on several goroutines at once, so it can keep no state from
// frame to frame. The results are pushed in order. No other method runs at the same time as another.
type Filter interface {
	// NewInput marks the start of another stream.
	NewInput()
	// AppliesOrientation reports whether the filter rotates that stream upright. If it does, Negotiate gets the
	// orientation, and downstream's tag becomes rotate-0. Since the tag may come after the caps,
	// Negotiate is then called only when a buffer or a gap arrives.
	AppliesOrientation() bool
	// Negotiate prepares for pictures of that kind, and sets the output's caps. The placement is nil if nothing moves.
	Negotiate(in frame.Video) (media.Placement, error)
	// Transform borrows a picture and the buffer that it came in. An empty result drops the frame.
	Transform(*frame.Picture, media.Buffer) (media.Buffer, error)
	Close()
}

// Sequential is a Filter whose Transform gets one frame at a time, in order, and so may keep state.
type Sequential interface{ OneAtATime() }

type runningFilter struct {
	Filter
	element *Instance
	object  anyObject
	work    *orderedWork
	// offered is the last input caps. Once they have been negotiated, in is the same.
	offered, in *media.VideoCaps
	placement   media.Placement
	// onTrial is set while settings are negotiated that need not be taken.
	onTrial bool
	refusal string
	turns   bool
	tags    orientationTags
	// stale says that caps or tags have come since the last negotiation.
	stale bool
	held  heldEvents
	// flow is the first result that was not OK since the last flush.
	flow atomic.Int32
}

// job is the work on one buffer.
type job struct {
	filter  *runningFilter
	in, out media.Buffer
	err     error
}

func (e *Instance) initFilter() {
	newPad := func(name string) *C.GstPad {
		return C.gst_pad_new_from_template(C.gst_element_get_pad_template(e.self, cString(name)), cString(name))
	}
	e.sinkPad, e.srcPad = newPad("sink"), newPad("src")
	C.fp_filter_pads_init(e.sinkPad, e.srcPad)
	C.gst_element_add_pad(e.self, e.sinkPad)
	C.gst_element_add_pad(e.self, e.srcPad)
}

//export fpFilterChain
func fpFilterChain(_ *C.GstPad, parent *C.GstObject, buffer *C.GstBuffer) C.GstFlowReturn {
	f := instanceOf(parent).filter.Load()
	if (f.stale || f.object.hasChanged() || C.gst_pad_needs_reconfigure(f.element.srcPad) != 0) && f.offered != nil && f.ok() {
		f.negotiate()
	}
	if f.in == nil {
		f.fail(C.GST_FLOW_NOT_NEGOTIATED)
	}
	if !f.ok() {
		C.gst_buffer_unref(buffer)
		return f.report()
	}
	weight := f.in.FrameSize()
	if _, alone := f.Filter.(Sequential); alone {
		weight = maxHeldBytes
	}
	f.work.add(job{filter: f, in: bufferOf(buffer)}, weight)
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
	if err != nil {
		j.err = err
		return
	}
	defer picture.Release()
	j.out, j.err = j.filter.Transform(picture, j.in)
	if j.err == nil && j.out.Unsafe() != nil {
		j.out.Inherit(j.in, j.filter.placement)
	}
}

func (j *job) deliver() {
	f := j.filter
	j.in.Release()
	switch {
	case !f.ok():
		j.out.Release()
	case f.element.check(j.err) == C.FALSE:
		f.fail(C.GST_FLOW_ERROR)
	case j.out.Unsafe() != nil:
		f.fail(C.gst_pad_push(f.element.srcPad, (*C.GstBuffer)(j.out.Unsafe())))
	}
}

func (f *runningFilter) negotiate() C.gboolean {
	f.work.drain()
	C.gst_pad_check_reconfigure(f.element.srcPad)
	f.in, f.stale = nil, false
	video := f.offered.Video
	video.Orientation = f.tags.orientation
	negotiate := func() (err error) {
		f.placement, err = f.Negotiate(video)
		return err
	}
	f.onTrial = true
	adjusted := f.object.adjust(f.Filter, negotiate)
	f.onTrial = false
	if !adjusted {
		if err := negotiate(); err != nil {
			return f.refuse(err)
		}
	}
	f.in, f.refusal = f.offered, ""
	// A flushing pad drops events, so the caps have to be sent again.
	f.stale = f.element.Flushing()
	if !f.stale {
		f.held.push(f.element.srcPad)
	}
	return C.TRUE
}

// refuse posts the error only once, although upstream keeps offering the refused caps.
func (f *runningFilter) refuse(cause error) C.gboolean {
	if cause.Error() != f.refusal {
		f.refusal = cause.Error()
		f.element.check(cause)
	}
	return C.FALSE
}

//export fpFilterDrain
func fpFilterDrain(parent *C.GstObject) {
	if f := instanceOf(parent).filter.Load(); f != nil {
		f.work.drain()
	}
}

//export fpFilterCaps
func fpFilterCaps(pad *C.GstPad, parent *C.GstObject, query *C.GstQuery) {
	e := instanceOf(parent)
	own, src, unchanged := objectOf(parent).caps()
	other := e.srcPad
	if pad == e.srcPad {
		own, other = src, e.sinkPad
	}
	var filter *C.GstCaps
	C.gst_query_parse_caps(query, &filter)
	fields := C.g_strsplit(cString(strings.Join(unchanged, ",")), cString(","), 0)
	defer C.g_strfreev(fields)
	result := C.fp_proxy_caps(other, parseCaps(firstMediaType(own)), fields, filter)
	defer C.gst_caps_unref(result)
	C.gst_query_set_caps_result(query, result)
}

// firstMediaType keeps the caps of the media type that a filter's settings choose. Any others
// are there for the pad template, which has to cover every setting.
func firstMediaType(caps string) string {
	chosen := caps[:strings.IndexAny(caps+",", ",;")]
	return strings.Join(slices.DeleteFunc(strings.Split(caps, ";"), func(option string) bool { return !strings.HasPrefix(option, chosen) }), ";")
}

func (f *runningFilter) close() {
	f.flow.Store(C.GST_FLOW_FLUSHING)
	f.work.close()
	f.held.drop()
	f.Close()
}
