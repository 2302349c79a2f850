package element

// #include "element.h"
import "C"

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/framepipe/framepipe/internal/address"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/gst/media"
	"github.com/framepipe/framepipe/internal/source"
	"github.com/framepipe/framepipe/internal/source/camera"
)

// Source produces frames. Input, Start, Duration and Progress may be called at any
// time; the other methods are called one at a time.
type Source interface {
	// Next returns the next frame, whose picture the caller then owns. After the last, it
	// returns io.EOF. The context ends when the frame is no longer wanted.
	Next(context.Context) (Frame, error)
	// Seek goes to the first frame whose PTS is at or after a time. If it returns
	// source.ErrNotSeekable, the stream continues from where it is.
	Seek(to time.Duration) error
	Input() frame.Input
	// Start is a time before which there are no frames.
	Start() time.Duration
	// Duration is zero if unknown.
	Duration() time.Duration
	// Progress is the share of the input that has been read, or 0 if unknown.
	Progress() float64
	Close()
}

// MaybeLive is a Source that can be a live input, which takes no seeks. Its methods may be called at any time.
type MaybeLive interface {
	Live() bool
	// KeepsTime reports whether the frames may come at a pace of their own, and belong on the pipeline's clock.
	// The element is then a live source to GStreamer. The first frame settles it, by having a Due or none.
	KeepsTime() bool
}

// Frame is a picture and its place in an input.
type Frame struct {
	// Identity lacks its Input, which is the Source's.
	frame.Identity
	Picture *frame.Picture
	Video   frame.Video
	// First, on the first frame that Next returns, may describe the input's frame 0.
	First frame.Video
	// PTS and Duration place the frame in the stream. Duration is zero if unknown.
	PTS, Duration time.Duration
	// Due is when a frame that came at a pace of its own is to be shown. It is zero for any other.
	Due time.Time
}

type runningSource struct {
	Source
	// caps and orientation are what downstream was last told.
	caps        *media.VideoCaps
	orientation frame.Orientation
	// reached is the last frame's PTS.
	stop, reached time.Duration
	// timing may be read on any thread, and stamps only on the streaming one.
	timing atomic.Int32
	stamps camera.Stamps

	waiting atomic.Pointer[interruptible]
}

func (e *Instance) runSource(source Source) {
	s := &runningSource{Source: source}
	input, may := source.(MaybeLive)
	if may && input.KeepsTime() && !e.host.InBatch {
		s.timing.Store(undecided)
	}
	C.gst_base_src_set_live((*C.GstBaseSrc)(unsafe.Pointer(e.self)), gboolean(s.timing.Load() == undecided))
	s.resume()
	e.source.Store(s)
}

// interruptible is a context that a flush ends.
type interruptible struct {
	context.Context
	interrupt context.CancelFunc
}

func (s *runningSource) resume() {
	ctx, cancel := context.WithCancel(context.Background())
	s.waiting.Store(&interruptible{ctx, cancel})
}

//export fpSourceUnlock
func fpSourceUnlock(base *C.GstBaseSrc) C.gboolean {
	if s := instanceOf(base).source.Load(); s != nil {
		s.waiting.Load().interrupt()
	}
	return C.TRUE
}

//export fpSourceUnlockStop
func fpSourceUnlockStop(base *C.GstBaseSrc) C.gboolean {
	if s := instanceOf(base).source.Load(); s != nil && s.waiting.Load().Err() != nil {
		s.resume()
	}
	return C.TRUE
}

func (e *Instance) initSource() {
	source := (*C.GstBaseSrc)(unsafe.Pointer(e.self))
	e.srcPad = source.srcpad
	C.gst_base_src_set_format(source, C.GST_FORMAT_TIME)
}

// Flushing reports whether the element's next frame is no longer wanted.
func (e *Instance) Flushing() bool { return C.fp_pad_is_flushing(e.srcPad) != 0 }

// Accepts reports whether downstream takes that video.
func (e *Instance) Accepts(video frame.Video) bool {
	caps := parseCaps(media.FixedVideoCaps(video, ""))
	defer C.gst_caps_unref(caps)
	return C.gst_pad_peer_query_accept_caps(e.srcPad, caps) != 0
}

//export fpSourceCreate
func fpSourceCreate(base *C.GstBaseSrc, out **C.GstBuffer) C.GstFlowReturn {
	e := instanceOf(base)
	s := e.source.Load()
	f, err := s.nextStamped(e, base)
	switch {
	case errors.Is(err, io.EOF):
		return C.GST_FLOW_EOS
	case errors.Is(err, context.Canceled):
		return C.GST_FLOW_FLUSHING
	case err != nil:
		// An error stops the pipeline, so the frames on their way must arrive first.
		drain := C.gst_query_new_drain()
		C.gst_pad_peer_query(e.srcPad, drain)
		C.gst_query_unref(drain)
		return e.failStream(err)
	case s.stop >= 0 && f.PTS+frame.TimeTolerance >= s.stop:
		f.Picture.Release()
		return C.GST_FLOW_EOS
	}
	if f.First.Format != nil && f.First != f.Video && e.Accepts(f.First) {
		s.announce(e, base, f.First)
	}
	if flow := s.negotiate(e, base, f.Video); flow != C.GST_FLOW_OK {
		f.Picture.Release()
		return flow
	}
	if f.Video.Orientation != s.orientation {
		s.orientation = f.Video.Orientation
		C.fp_source_queue_event(base, orientationEvent(s.orientation))
	}
	*out, s.reached = s.newBuffer(f), f.PTS
	return C.GST_FLOW_OK
}

// failStream posts an error and ends the stream. The base class would answer a flow error with the same EOS,
// and with a second error that says nothing.
func (e *Instance) failStream(cause error) C.GstFlowReturn {
	e.check(cause)
	return C.GST_FLOW_EOS
}

// announce sends the caps of the input's first frame although the sampler skipped it, so that the first
// caps downstream do not depend on the sampler. A gap event makes every element negotiate them.
func (s *runningSource) announce(e *Instance, base *C.GstBaseSrc, video frame.Video) {
	s.negotiate(e, base, video)
	// The base class sends its segment only with the first buffer.
	segment := base.segment
	C.gst_pad_push_event(e.srcPad, C.gst_event_new_segment(&segment))
	if video.Orientation != s.orientation {
		s.orientation = video.Orientation
		C.gst_pad_push_event(e.srcPad, orientationEvent(s.orientation))
	}
	C.gst_pad_push_event(e.srcPad, C.gst_event_new_gap(segment.start, 0))
}

func (s *runningSource) negotiate(e *Instance, base *C.GstBaseSrc, video frame.Video) C.GstFlowReturn {
	if s.caps != nil && s.caps.Video == video {
		return C.GST_FLOW_OK
	}
	caps := parseCaps(media.FixedVideoCaps(video, ""))
	defer C.gst_caps_unref(caps)
	if !e.Accepts(video) {
		return e.failStream(fmt.Errorf("%s: the next element does not take %s; put colorconv before it", s.Input().Source, video.Shape))
	}
	// If this fails, the flow of the buffer that follows says why.
	C.gst_base_src_set_caps(base, caps)
	s.caps = media.NewVideoCaps(video)
	return C.GST_FLOW_OK
}

func (s *runningSource) newBuffer(f Frame) *C.GstBuffer {
	buffer := (*C.GstBuffer)(s.caps.Wrap(f.Picture).Unsafe())
	buffer.pts, buffer.offset, buffer.offset_end = C.GstClockTime(f.PTS), C.guint64(f.Index), C.guint64(f.Index+1)
	if f.Duration > 0 {
		buffer.duration = C.GstClockTime(f.Duration)
	}
	f.Input = s.Input()
	bufferOf(buffer).SetIdentity(f.Identity)
	bufferOf(buffer).SetMapping(frame.MappingOf(f.Video))
	return buffer
}

// A seek is refused before its flush, which would set the running time back under the frames that are stamped with it.
//
//export fpSourceIsSeekable
func fpSourceIsSeekable(base *C.GstBaseSrc) C.gboolean {
	s := instanceOf(base).source.Load()
	return gboolean(s == nil || s.timing.Load() != inRunningTime)
}

//export fpSourceSeek
func fpSourceSeek(base *C.GstBaseSrc, segment *C.GstSegment) C.gboolean {
	e := instanceOf(base)
	s := e.source.Load()
	if s == nil || segment.rate < 0 || segment.format != C.GST_FORMAT_TIME {
		return C.FALSE
	}
	to := time.Duration(segment.position)
	// A flush may have dropped the orientation's tag, so it is sent again.
	s.stop, s.orientation = time.Duration(segment.stop), frame.Upright
	// A sink that keeps to the clock would otherwise wait through what was left out.
	if start := C.guint64(s.Start()); segment.start < start && start < segment.stop {
		segment.start, segment.time, segment.position = start, start, start
	}
	err := s.Seek(to)
	if errors.Is(err, source.ErrNotSeekable) {
		// The flush has happened, and a refusal would leave downstream without a segment.
		now := C.guint64(s.reached)
		segment.start, segment.time, segment.position, segment.stop, s.stop = now, now, now, ^C.guint64(0), -1
		return C.TRUE
	}
	return e.check(err)
}

//export fpSourceQuery
func fpSourceQuery(base *C.GstBaseSrc, query *C.GstQuery) C.gboolean {
	s := instanceOf(base).source.Load()
	if s == nil {
		return C.FALSE
	}
	switch query._type {
	case C.GST_QUERY_URI:
		answerURI(query, s.Input())
		return C.TRUE
	case C.GST_QUERY_SEEKING:
		if input, may := s.Source.(MaybeLive); may && input.Live() {
			var format C.GstFormat
			C.gst_query_parse_seeking(query, &format, nil, nil, nil)
			C.gst_query_set_seeking(query, format, C.FALSE, -1, -1)
			return C.TRUE
		}
	case C.GST_QUERY_LATENCY:
		s.answerLatency(query)
		return C.TRUE
	case C.GST_QUERY_DURATION:
		var format C.GstFormat
		C.gst_query_parse_duration(query, &format, nil)
		if format == C.GST_FORMAT_TIME && s.Duration() > 0 {
			C.gst_query_set_duration(query, format, C.gint64(s.Duration()))
			return C.TRUE
		}
	}
	return C.FALSE
}

// answerURI escapes the input's name, since a structure's strings must be UTF-8 and a file's name need not be.
func answerURI(query *C.GstQuery, input frame.Input) {
	uri := cString(strings.ToValidUTF8(input.Source, "\uFFFD"))
	if input.Source == address.Stdin {
		uri = cString("fd://0")
	} else if !address.IsURL(input.Source) {
		uri = C.gst_filename_to_uri(cString(input.Source), nil)
		defer C.g_free(C.gpointer(uri))
	}
	C.fp_answer_uri(query, uri, cString(url.PathEscape(input.Name)))
}
