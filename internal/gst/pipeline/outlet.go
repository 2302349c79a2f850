package pipeline

// #include "pipeline.h"
import "C"

import (
	"sync"
	"unsafe"

	"github.com/go-gst/go-gst/gst"
)

// outlet pushes a relay's frames into a pipeline.
type outlet struct {
	relay   *Relay
	pad     *C.GstPad
	pushing sync.WaitGroup
	onePart bool
	// The relay's lock guards these. part is that of the last frame, if there was one.
	retired, fed, cut bool
	part              int64
}

// StartAt makes a relay the source of the pipeline, through an element with one sink
// pad. A call of retire ends the stream after the frames that have entered, and leaves
// the rest to the relay's next pipeline.
func (p *Pipeline) StartAt(relay *Relay, first *gst.Element) (retire func()) {
	relay.locked(func() { relay.pausing, relay.paused, relay.needsKey = nil, false, true })
	p.outlet = &outlet{relay: relay, pad: C.fp_outlet_new(native(first))}
	return p.outlet.retire
}

// EndAtReconnection has a pipeline that starts at a relay take only one part of its stream.
// It is called before Start.
func (p *Pipeline) EndAtReconnection() { p.outlet.onePart = true }

// Reconnected reports whether that has ended the pipeline's stream. It may be called after Close.
func (p *Pipeline) Reconnected() (cut bool) {
	p.outlet.relay.locked(func() { cut = p.outlet.cut })
	return cut
}

// Starved reports whether the pipeline starts at a relay, and has had no frame from it. It may be called after Close.
func (p *Pipeline) Starved() (starved bool) {
	if p.outlet != nil {
		p.outlet.relay.locked(func() { starved = !p.outlet.fed })
	}
	return starved
}

func (o *outlet) retire() { o.relay.locked(func() { o.retired = true }) }

func (o *outlet) start() {
	o.pushing.Go(func() {
		flow := C.GstFlowReturn(C.GST_FLOW_OK)
		for flow == C.GST_FLOW_OK {
			p, more := o.relay.take(o)
			if !more {
				break
			}
			p.c.buffer = (*C.GstBuffer)(unsafe.Pointer(C.gst_mini_object_make_writable(&p.c.buffer.mini_object)))
			p.id.Input = o.relay.input
			p.buffer().SetIdentity(p.id)
			flow = C.fp_outlet_push(o.pad, p.c)
		}
		C.fp_outlet_end(o.pad, flow)
	})
}

func (o *outlet) free() {
	o.pushing.Wait()
	C.gst_object_unref(C.gpointer(o.pad))
}
