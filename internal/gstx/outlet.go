package gstx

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
	retired bool
	pushing sync.WaitGroup
}

// StartAt makes a relay the source of the pipeline, through an element with one sink
// pad. A call of retire ends the stream after the frames that have entered, and leaves
// the rest to the relay's next pipeline.
func (p *Pipeline) StartAt(relay *Relay, first *gst.Element) (retire func()) {
	relay.locked(func() { relay.pausing, relay.paused, relay.needsKey = nil, false, true })
	p.outlet = &outlet{relay: relay, pad: C.fp_outlet_new(native(first))}
	return p.outlet.retire
}

func (o *outlet) retire() { o.relay.locked(func() { o.retired = true }) }

func (o *outlet) start() {
	o.pushing.Go(func() {
		flow := C.GstFlowReturn(C.GST_FLOW_OK)
		for flow == C.GST_FLOW_OK {
			p, more := o.relay.take(&o.retired)
			if !more {
				break
			}
			p.c.buffer = (*C.GstBuffer)(unsafe.Pointer(C.gst_mini_object_make_writable(&p.c.buffer.mini_object)))
			Buffer{p.c.buffer}.label(o.relay.source, o.relay.name, p.id)
			flow = C.fp_outlet_push(o.pad, p.c)
		}
		C.fp_outlet_end(o.pad, flow)
	})
}

func (o *outlet) free() {
	o.pushing.Wait()
	C.gst_object_unref(C.gpointer(o.pad))
}
