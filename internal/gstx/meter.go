package gstx

// #include "pipeline.h"
import "C"

import (
	"sync"
	"time"

	"github.com/go-gst/go-gst/gst"
)

// Meter counts the frames of one stage and the time spent on them, in any number of
// pipelines. They keep it for as long as they need it, also after Close.
type Meter struct {
	mu sync.Mutex
	// native is nil after Close, and the meter then measures nothing more.
	native *C.Meter
}

// NewMeter returns a meter at zero.
func NewMeter() *Meter { return &Meter{native: C.fp_meter_new()} }

// Metering says how to measure an element.
type Metering struct {
	// KeepLatest holds on to the last buffer that came.
	KeepLatest bool
	// Paced marks our source where it waits for a camera, which is not work.
	Paced bool
}

// Measure attaches a meter to an element that is linked, and not yet playing.
func (m *Meter) Measure(element *gst.Element, metering Metering) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.native == nil {
		return
	}
	var how C.Metering
	self := native(element)
	switch ours, factory := C.fp_is_ours(self) != 0, C.GoString(C.fp_factory_name(self)); {
	case ours && self.numsinkpads == 0 && !metering.Paced:
		how = C.TIME_WAITED_FOR
	case ours && self.numsrcpads > 0: // a filter's chain only waits for its workers
		instanceOf(self).element().meter = m.native
	case factory != "queue" && factory != "queue2" && factory != "multiqueue": // theirs only waits for room
		how = C.TIME_CHAIN | C.TIME_THREAD
	}
	if metering.KeepLatest {
		how |= C.KEEP_LATEST
	}
	C.fp_meter_attach(m.native, self, how)
}

// Exempt keeps the time spent in an element that is not a stage off every meter.
func Exempt(element *gst.Element) { C.fp_meter_attach(nil, native(element), 0) }

// countWork adds the time since start to the element's meter, if it has one.
func (e *Element) countWork(start time.Time) {
	if e.meter != nil {
		C.fp_meter_add(e.meter, 0, C.gint64(time.Since(start)))
	}
}

// Read returns the counts so far.
func (m *Meter) Read() (frames int64, busy time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.native == nil {
		return 0, 0
	}
	return int64(C.fp_meter_frames(m.native)), time.Duration(C.fp_meter_busy(m.native))
}

// Sample is a buffer and its caps, which the caller releases.
type Sample struct {
	Buffer
	Caps   Caps
	native *C.GstSample
}

// Latest returns the last buffer that came, if one is kept.
func (m *Meter) Latest() (Sample, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.native == nil {
		return Sample{}, false
	}
	sample := C.fp_meter_latest(m.native)
	if sample == nil {
		return Sample{}, false
	}
	return Sample{Buffer{C.gst_sample_get_buffer(sample)}, Caps{C.gst_sample_get_caps(sample)}, sample}, true
}

// Release gives the sample up.
func (s Sample) Release() { C.gst_sample_unref(s.native) }

// Close gives the meter up.
func (m *Meter) Close() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.native != nil {
		C.fp_meter_unref(C.gpointer(m.native))
		m.native = nil
	}
}
