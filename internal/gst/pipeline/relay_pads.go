package pipeline

// #include "pipeline.h"
import "C"

import (
	"runtime/cgo"
	"sync"
	"unsafe"

	"github.com/go-gst/go-gst/gst"

	"github.com/framepipe/framepipe/internal/frame"
)

// inlet is the pad by which frames enter a relay.
type inlet struct {
	relay  *Relay
	handle cgo.Handle
	pad    *C.GstPad
}

// EndAt sends the frames of an element with one source pad to a relay, which ends
// when the pipeline is closed.
func (p *Pipeline) EndAt(last *gst.Element, relay *Relay) {
	handle := cgo.NewHandle(relay)
	p.inlets = append(p.inlets, &inlet{relay, handle, C.fp_inlet_new(native(last), C.uintptr_t(handle))})
}

// BranchAt returns a relay for the frames of an element, in a pipeline that itself starts at a relay. The
// new one leaves their identities as they are, and has one pipeline at a time. The caller closes it.
func (p *Pipeline) BranchAt(last *gst.Element) *Relay {
	relay := NewRelay(frame.Input{}, true)
	p.EndAt(last, relay)
	relay.trunk, relay.bridge = p, C.fp_bridge_new(p.inlets[len(p.inlets)-1].pad, native(p.bin.Element))
	p.hold(relay.bridge)
	return relay
}

func (p *Pipeline) hold(bridge *C.GstElement) {
	C.gst_object_ref(C.gpointer(bridge))
	p.bridges = append(p.bridges, bridge)
}

func (t *inlet) free() {
	C.gst_object_unref(C.gpointer(t.pad))
	t.handle.Delete()
}

// outlet pushes a relay's frames into a pipeline.
type outlet struct {
	relay   *Relay
	pad     *C.GstPad
	pushing sync.WaitGroup
	// The relay's lock guards these. part is that of the last frame, if there was one.
	singlePart, finished, hadFrame, cut bool
	part                                int64
}

// StartAt makes a relay the source of the pipeline, through an element with one sink
// pad. Calling finish sends EOS after the frames that have left the relay, and keeps
// the rest for its next pipeline.
func (p *Pipeline) StartAt(relay *Relay, first *gst.Element) (finish func()) {
	relay.locked(func() { relay.pausing, relay.paused, relay.needsKey = nil, false, true })
	if relay.trunk == nil {
		p.outlet = &outlet{relay: relay, pad: C.fp_outlet_new(native(first))}
	} else {
		p.outlet = &outlet{relay: relay, pad: C.fp_bridge_link(relay.bridge, native(first), native(p.bin.Element))}
		p.hold(relay.bridge)
	}
	return p.outlet.finish
}

// EndAtReconnection makes a pipeline that starts at a relay end when the source reconnects or its caps
// change. Only the source's relay knows when that is, so a branch has its trunk end.
func (p *Pipeline) EndAtReconnection() {
	if relay := p.outlet.relay; relay.trunk != nil {
		relay.trunk.EndAtReconnection()
	} else {
		relay.locked(func() { p.outlet.singlePart = true })
	}
}

// Reconnected reports whether EndAtReconnection has ended the pipeline's stream. It may be called after Close.
func (p *Pipeline) Reconnected() (cut bool) {
	p.outlet.relay.locked(func() { cut = p.outlet.cut })
	return cut
}

// Starved reports whether the pipeline starts at a relay, and has had no frame from it. It may be called after Close.
func (p *Pipeline) Starved() (starved bool) {
	if p.outlet != nil {
		p.outlet.relay.locked(func() { starved = !p.outlet.hadFrame })
	}
	return starved
}

func (o *outlet) finish() { o.relay.locked(func() { o.finished = true }) }

func (o *outlet) start() {
	o.pushing.Go(func() {
		flow := C.GstFlowReturn(C.GST_FLOW_OK)
		for flow == C.GST_FLOW_OK {
			p, more := o.relay.take(o)
			if !more {
				break
			}
			if o.relay.trunk == nil {
				p.c.buffer = (*C.GstBuffer)(unsafe.Pointer(C.gst_mini_object_make_writable(&p.c.buffer.mini_object)))
				p.id.Input = o.relay.input
				p.buffer().SetIdentity(p.id)
			}
			flow = C.fp_outlet_push(o.pad, p.c)
		}
		C.fp_outlet_end(o.pad, flow)
	})
}

func (o *outlet) free() {
	o.pushing.Wait()
	C.gst_object_unref(C.gpointer(o.pad))
}
