package element

// #include "element.h"
import "C"

import (
	"context"
	"time"

	"github.com/framepipe/framepipe/internal/source/camera"
)

// A source's timing says how its buffers are stamped.
const (
	// inOwnTime keeps each frame's PTS.
	inOwnTime = iota
	// undecided is a live source before its first frame. A URL may yet turn out to be a file's.
	undecided
	inRunningTime
)

// nextStamped is Next, with the PTS of a live frame in running time.
func (s *runningSource) nextStamped(e *Instance, base *C.GstBaseSrc) (Frame, error) {
	for {
		f, err := s.Next(s.waiting.Load())
		if err != nil {
			return f, err
		}
		if s.timing.Load() == undecided {
			s.decideTiming(e, base, f)
		}
		if s.timing.Load() == inOwnTime {
			return f, nil
		}
		// The running time stands still in PAUSED, and cannot be read from the clock.
		if C.gst_base_src_wait_playing(base) != C.GST_FLOW_OK {
			f.Picture.Release()
			return Frame{}, context.Canceled
		}
		if e.stamp(&s.stamps, &f) {
			return f, nil
		}
		f.Picture.Release()
	}
}

func (s *runningSource) decideTiming(e *Instance, base *C.GstBaseSrc, first Frame) {
	if first.Due.IsZero() {
		s.timing.Store(inOwnTime)
		C.gst_element_post_message(e.self, C.gst_message_new_latency(&e.self.object))
		return
	}
	s.timing.Store(inRunningTime)
	// The segment has yet to be sent, and may have been laid out for a file.
	s.stop = -1
	C.fp_source_restart_segment(base)
}

// stamp reports whether the frame is to be given. Without a clock there is no running time, and it keeps its PTS.
func (e *Instance) stamp(stamps *camera.Stamps, f *Frame) (wanted bool) {
	clock := C.gst_element_get_clock(e.self)
	if clock == nil {
		return true
	}
	defer C.gst_object_unref(C.gpointer(clock))
	baseTime := time.Duration(C.gst_element_get_base_time(e.self))
	due := time.Duration(C.gst_clock_get_time(clock)) - baseTime + time.Until(f.Due)
	f.PTS, wanted = stamps.Next(f.PTS, due, baseTime)
	return wanted
}

func (s *runningSource) answerLatency(query *C.GstQuery) {
	if s.timing.Load() == inOwnTime {
		C.gst_query_set_latency(query, C.FALSE, 0, ^C.GstClockTime(0))
	} else {
		C.gst_query_set_latency(query, C.TRUE, C.GstClockTime(camera.Latency), C.GstClockTime(camera.MaxLag))
	}
}
