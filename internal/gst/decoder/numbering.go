package decoder

// #include "decoder.h"
import "C"

import (
	"cmp"
	"math"
	"time"
	"unsafe"

	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/gst/media"
)

// usualPeriod is how long a frame lasts where nothing says.
const usualPeriod = 40 * time.Millisecond

// stampOf converts a timestamp that may be GST_CLOCK_TIME_NONE.
func stampOf(t C.GstClockTime) libav.Timestamp {
	if int64(t) < 0 {
		return libav.NoTimestamp
	}
	return libav.Timestamp(t)
}

// label is a packet's place in decoding order. Frames leave in display order, so each takes the earliest label that waits.
type label struct {
	// id is upstream's if it is given, but for its Time, which is counted from the packet's PTS.
	id    frame.Identity
	given bool
	dts   libav.Timestamp
}

// takeEarlier swaps two labels if the other is the earlier.
func (l *label) takeEarlier(other *label) {
	if cmp.Or(cmp.Compare(other.id.Clip, l.id.Clip), cmp.Compare(other.id.Index, l.id.Index)) < 0 {
		l.id.Time, other.id.Time = other.id.Time, l.id.Time
		*l, *other = *other, *l
	}
}

// numbering gives each frame its timestamp and identity.
type numbering struct {
	// source and live describe upstream, for packets that have no identity.
	source  frame.Input
	live    bool
	packets int64

	// next is the next frame's index. jumped is set from a flush until a frame's time has told its index.
	next   int64
	jumped bool
	// origin is the stream time of frame 0, once begun is set.
	origin time.Duration
	begun  bool
	// pts and end are when the last frame is shown and when it leaves the screen, if follows is set.
	pts, end time.Duration
	follows  bool
}

// Lose leaves a gap in the indices.
func (n *numbering) Lose(frames int64) { n.next += frames }

func (n *numbering) Index() int64 { return n.next }

func (n *numbering) jump() { n.jumped, n.follows = !n.live, false }

func (n *numbering) labelOf(native *C.GstBuffer) label {
	buffer := media.BufferAt(unsafe.Pointer(native))
	id, given := buffer.Identity()
	if !given {
		id = frame.Identity{Input: n.source, Index: n.packets}
		if n.live {
			id.Captured = time.Now()
		}
	}
	id.Time -= buffer.Time()
	n.packets++
	return label{id, given, stampOf(native.dts)}
}

// place puts a frame's identity on its input buffer, from which the base class copies the metas.
func (n *numbering) place(p *pending, stamp libav.Timestamp, rate frame.Ratio) {
	n.setPTS(p, stamp, rate)
	id := p.id
	if p.given {
		id.Time = max(0, id.Time+n.pts)
		n.next = id.Index + 1
	} else if n.precedesFirst(p) {
		p.frame.flags |= C.GST_VIDEO_CODEC_FRAME_FLAG_DECODE_ONLY
	} else if isShown(p, n.pts, n.end) {
		id.Index, id.Time = n.count(&p.segment, rate)
	}
	p.frame.input_buffer = (*C.GstBuffer)(unsafe.Pointer(C.gst_mini_object_make_writable(&p.frame.input_buffer.mini_object)))
	media.BufferAt(unsafe.Pointer(p.frame.input_buffer)).SetIdentity(id)
}

// setPTS gives a frame without a PTS the earliest decoding time that is left, or else the last frame's end. AVI has only
// decoding times, and its demuxer passes off those of key frames as their PTS, even where other frames are shown first.
func (n *numbering) setPTS(p *pending, stamp libav.Timestamp, rate frame.Ratio) {
	advances := func(t libav.Timestamp) bool {
		return t != libav.NoTimestamp && (!n.follows || time.Duration(t) > n.pts)
	}
	switch {
	case advances(stamp) || stamp != libav.NoTimestamp && !advances(p.dts):
		n.pts = time.Duration(stamp)
	case advances(p.dts):
		n.pts = time.Duration(p.dts)
	case n.follows:
		n.pts = n.end
	default:
		n.pts = time.Duration(p.segment.start)
	}
	n.end, n.follows = n.pts+cmp.Or(max(0, time.Duration(p.frame.duration)), rate.Period(), usualPeriod), true
	p.frame.pts = C.GstClockTime(n.pts)
}

// precedesFirst reports whether a frame begins before a file's first segment, as where an edit list starts inside a frame. The base
// class would show the rest of it, but FFmpeg leaves it out, and so every index would differ from nvdecsrc's.
func (n *numbering) precedesFirst(p *pending) bool {
	return !n.begun && !n.jumped && n.pts+frame.TimeTolerance < time.Duration(p.segment.start)
}

// isShown reports whether a frame lies in its segment. The base class drops the others.
func isShown(p *pending, from, to time.Duration) bool {
	segment := p.segment
	return C.gst_segment_clip(&segment, C.GST_FORMAT_TIME, C.guint64(from), C.guint64(to), nil, nil) != 0
}

// count numbers the frames as they are shown. After a seek only the frame rate can tell how many came before.
func (n *numbering) count(segment *C.GstSegment, rate frame.Ratio) (index int64, at time.Duration) {
	streamTime := time.Duration(segment.time) + n.pts - time.Duration(segment.start)
	if !n.begun && !n.jumped {
		n.origin = streamTime
	}
	at = max(0, streamTime-n.origin)
	if n.jumped && rate.Known() {
		n.next = int64(math.Round(at.Seconds() * rate.Float()))
	}
	n.next, n.begun, n.jumped = n.next+1, true, false
	return n.next - 1, at
}
