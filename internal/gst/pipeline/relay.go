package pipeline

// #include "pipeline.h"
import "C"

import (
	"runtime/cgo"
	"sync"
	"time"
	"unsafe"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/gst/element"
	"github.com/framepipe/framepipe/internal/gst/media"
)

// How much may wait in a relay. A larger frame goes alone. One picture can be a burst of
// many small packets, so their number counts only once the oldest has waited for longestBurst.
const maxRelayFrames, maxRelayBytes, longestBurst = 256, 128 << 20, time.Second

// Relay is a bounded queue between two pipelines: a live source's, which keeps running, and one
// that can be replaced. Frames wait during a replacement, so none is lost or sent twice.
type Relay struct {
	input frame.Input
	// paced means that the source cannot wait, so the oldest frames are dropped when the queue is full.
	paced bool
	// Connects, if set before the first frame, counts the connections of a source that reconnects
	// by itself. Each of those begins a new part of the stream, and so does a change of caps.
	Connects func() int64
	// trunk and bridge are set for the relay of a tee's branch. The trunk is the pipeline that feeds it.
	trunk  *Pipeline
	bridge *C.GstElement

	mu      sync.Mutex
	changed sync.Cond
	waiting []packet
	bytes   int
	// latest is the last key frame. Every raw frame is one.
	latest    packet
	numbering frame.Numbering
	ended     bool
	// part and connection are those of the last frame that arrived.
	part, connection int64
	// compressed is set once a delta frame has arrived. needsKey is set after a drop and for a new
	// pipeline, and makes compressed video skip to its next key frame.
	compressed, needsKey bool
	// pausing, if set, is closed when no more frames will leave until there is a new pipeline.
	pausing chan struct{}
	paused  bool
	count   RelayCount
	first   chan struct{}
}

// RelayCount is what has happened to a relay's frames.
type RelayCount struct {
	Arrived, Left, Dropped, Unwanted int64
	Waiting                          int
	LastArrival                      time.Time
	// Ended says that no more frames will arrive.
	Ended bool
}

// packet is a frame in the queue.
type packet struct {
	c       C.Packet
	id      frame.Identity
	part    int64
	arrived time.Time
}

func (p packet) buffer() media.Buffer { return media.BufferAt(unsafe.Pointer(p.c.buffer)) }

func (p packet) size() int { return int(C.gst_buffer_get_size(p.c.buffer)) }

func (p packet) isKey() bool { return p.c.buffer.mini_object.flags&C.GST_BUFFER_FLAG_DELTA_UNIT == 0 }

func (p packet) clone() packet { return packet{C.fp_packet_copy(p.c), p.id, p.part, p.arrived} }

func (p packet) free() { C.fp_packet_free(p.c) }

// NewRelay returns a relay that labels frames as that input's. The caller closes it.
func NewRelay(input frame.Input, paced bool) *Relay {
	r := &Relay{input: input, paced: paced, first: make(chan struct{})}
	r.changed.L = &r.mu
	return r
}

//export fpRelayPut
func fpRelayPut(handle C.uintptr_t, pad *C.GstPad, buffer *C.GstBuffer) C.GstFlowReturn {
	r, p := cgo.Handle(handle).Value().(*Relay), packet{c: C.fp_packet_new(pad, buffer)}
	if r.trunk == nil && p.buffer().Mapping() != (frame.Mapping{}) && element.MayHaveMovedBefore(unsafe.Pointer(pad)) {
		// The sinks cannot see what lies before this relay.
		p.c.buffer = (*C.GstBuffer)(unsafe.Pointer(C.gst_mini_object_make_writable(&p.c.buffer.mini_object)))
		p.buffer().SetMapping(frame.Mapping{})
	}
	id, labelled := p.buffer().Identity()
	var connection int64
	if r.Connects != nil {
		connection = r.Connects()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for !r.paced && len(r.waiting) > 0 && !r.ended {
		r.changed.Wait()
	}
	if r.ended {
		p.free()
		if r.trunk != nil { // the tee goes on for the other branches
			return C.GST_FLOW_OK
		}
		return C.GST_FLOW_FLUSHING
	}
	p.arrived = time.Now()
	r.count.LastArrival = p.arrived
	if !labelled {
		id = frame.Identity{Index: r.count.Arrived, Time: p.buffer().Time()}
	}
	p.id = id
	if !id.Live() {
		p.id.Captured = r.count.LastArrival
	}
	if r.Connects != nil && (connection != r.connection || C.fp_packet_same_caps(p.c, r.latest.c) == 0) {
		r.part, r.connection = r.part+1, connection
	}
	p.part = r.part
	r.put(p)
	return C.GST_FLOW_OK
}

func (r *Relay) put(p packet) {
	r.waiting, r.bytes = append(r.waiting, p), r.bytes+p.size()
	for len(r.waiting) > maxRelayFrames && p.arrived.Sub(r.waiting[0].arrived) > longestBurst || r.bytes > maxRelayBytes && len(r.waiting) > 1 {
		r.pop().free()
		r.count.Dropped++
		r.needsKey = true
	}
	if p.isKey() {
		r.latest.free()
		r.latest = p.clone()
	} else if r.latest.c.buffer != nil {
		r.compressed = true
	}
	r.count.Arrived++
	if r.count.Arrived == 1 {
		close(r.first)
	}
	r.changed.Broadcast()
}

func (r *Relay) pop() packet {
	p := r.waiting[0]
	r.waiting, r.bytes = r.waiting[1:], r.bytes-p.size()
	r.changed.Broadcast()
	return p
}

// take waits for a frame, and numbers it. It returns false when the outlet is to end its stream.
func (r *Relay) take(o *outlet) (packet, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for !o.finished {
		switch {
		case len(r.waiting) == 0 && r.ended:
			return packet{}, false
		case len(r.waiting) == 0 || r.paused:
			r.changed.Wait()
		case o.singlePart && o.hadFrame && r.waiting[0].part != o.part:
			o.finished, o.cut = true, true
		case r.pausing != nil && r.waiting[0].isKey():
			close(r.pausing)
			r.pausing, r.paused = nil, true
		case r.compressed && r.needsKey && !r.waiting[0].isKey():
			r.pop().free()
			r.count.Dropped++
		default:
			p := r.pop()
			p.id, r.needsKey = r.numbering.Next(p.id), false
			r.count.Left++
			o.hadFrame, o.part = true, p.part
			return p, true
		}
	}
	return packet{}, false
}

// PauseAtKeyFrame holds compressed video back from its next key frame, with which the
// relay's next pipeline can begin. The signal is closed when it does, and for raw video at once.
func (r *Relay) PauseAtKeyFrame() <-chan struct{} {
	paused := make(chan struct{})
	r.locked(func() {
		if r.compressed && !r.ended {
			r.pausing = paused
		} else {
			close(paused)
		}
	})
	return paused
}

func (r *Relay) locked(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
	r.changed.Broadcast()
}

func (r *Relay) end() { r.locked(func() { r.ended = true }) }

// First is closed when the first frame has come.
func (r *Relay) First() <-chan struct{} { return r.first }

// Count may be called at any time.
func (r *Relay) Count() (count RelayCount) {
	r.locked(func() {
		count = r.count
		count.Waiting, count.Ended = len(r.waiting), r.ended
	})
	return count
}

// NumberFrom makes frame numbers continue from a position, unless they are past it.
func (r *Relay) NumberFrom(floor frame.Position) { r.locked(func() { r.numbering.Raise(floor) }) }

// Follow makes frame numbers continue from those of an earlier relay, which is closed.
func (r *Relay) Follow(earlier *Relay) {
	var numbering frame.Numbering
	earlier.locked(func() { numbering = earlier.numbering })
	numbering.Restart()
	r.locked(func() { r.numbering = numbering })
}

// Sample returns a relay that holds only a copy of a recent frame, or nil if none has come.
func (r *Relay) Sample() (sample *Relay) {
	r.locked(func() {
		if r.latest.c.buffer != nil {
			sample = NewRelay(r.input, true)
			sample.put(r.latest.clone())
			sample.ended = true
		}
	})
	return sample
}

// Caps are those of a recent frame, or ANY.
func (r *Relay) Caps() string {
	text := "ANY"
	r.locked(func() {
		if event := r.latest.c.events[0]; event != nil {
			var caps *C.GstCaps
			C.gst_event_parse_caps(event, &caps)
			text = media.CapsAt(unsafe.Pointer(caps)).String()
		}
	})
	return text
}

// Drop frees the frames that wait, and counts them as dropped.
func (r *Relay) Drop() { r.empty(&r.count.Dropped) }

// Skip frees the frames that wait, and counts them as unwanted.
func (r *Relay) Skip() { r.empty(&r.count.Unwanted) }

func (r *Relay) empty(count *int64) {
	r.locked(func() {
		for ; len(r.waiting) > 0; *count++ {
			r.pop().free()
		}
	})
}

// Close drops the frames that wait, and any that come.
func (r *Relay) Close() {
	var bridge *C.GstElement
	r.locked(func() {
		r.latest.free()
		r.latest, r.ended = packet{}, true
		bridge, r.bridge = r.bridge, nil
	})
	r.Drop()
	if bridge != nil {
		C.gst_object_unref(C.gpointer(bridge))
	}
}
