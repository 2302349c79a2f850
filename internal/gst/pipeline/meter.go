package pipeline

// #include "pipeline.h"
import "C"

import (
	"cmp"
	"runtime"
	"slices"
	"sync"
	"time"
	"unsafe"

	"github.com/go-gst/go-gst/gst"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/gst/element"
	"github.com/framepipe/framepipe/internal/gst/media"
)

// Meter counts the frames of one stage and the time spent on them, in any number of
// pipelines. Their elements hold references to it, so it may be closed while they play.
type Meter struct {
	mu sync.Mutex
	// native is nil after Close, and the meter then measures nothing more.
	native *C.Meter
	// kept is what is counted in Go. Close adds the native counts to it.
	kept Reading
	// decoding are the running sources, whose packets have not been added to kept.
	decoding map[packetCounter]bool
}

// packetCounter is a source that counts the packets that it has decoded. It may be asked at any time.
type packetCounter interface{ Packets() int64 }

// gauge is the element.Meter through which one of our elements adds to a Meter.
type gauge struct {
	meter *Meter
	// native lasts as long as the element.
	native *C.Meter
}

// NewMeter returns a meter at zero.
func NewMeter() *Meter { return &Meter{native: C.fp_meter_new(), decoding: map[packetCounter]bool{}} }

// Metering says how to measure an element.
type Metering struct {
	// KeepLatest holds on to the last buffer that came, if it is raw video or a JPEG.
	KeepLatest bool
	// Paced marks our source where it waits for a camera, which is not work.
	Paced bool
}

// Measure attaches a meter to an element that is linked, and not yet playing.
func (m *Meter) Measure(stage *gst.Element, metering Metering) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.native == nil {
		return
	}
	var how C.Metering
	self, instance := native(stage), element.Of(stage)
	ours := instance != nil
	if ours {
		instance.SetMeter(gauge{m, m.native})
	}
	switch factory := C.GoString(C.fp_factory_name(self)); {
	case ours && self.numsinkpads == 0 && !metering.Paced:
		how = C.TIME_WAITED_FOR
	case ours && self.numsrcpads > 0: // a filter's chain only waits for its workers
	case factory != "queue" && factory != "queue2" && factory != "multiqueue": // a queue's chain only waits for room
		how = C.TIME_CHAIN | C.TIME_THREAD
	}
	if metering.KeepLatest {
		how |= C.KEEP_LATEST
	}
	C.fp_meter_attach(m.native, self, how)
}

// Exempt stops the time spent in an element that is not a stage from counting towards the stage before it.
func Exempt(element *gst.Element) { C.fp_meter_attach(nil, native(element), 0) }

func (g gauge) Work(work func())         { g.count(work, true) }
func (g gauge) InBackground(work func()) { g.count(work, false) }

// count keeps the goroutine on its thread, so that the thread's CPU time is that of the work.
func (g gauge) count(work func(), withWallTime bool) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	start := C.fp_clocks()
	work()
	if !withWallTime {
		start.wall = C.fp_clocks().wall
	}
	C.fp_meter_add_since(g.native, start)
}

func (g gauge) update(change func(*Meter)) {
	g.meter.mu.Lock()
	defer g.meter.mu.Unlock()
	change(g.meter)
}

func (g gauge) Used(use backend.Use) {
	g.update(func(m *Meter) {
		m.kept = m.kept.Plus(Reading{OnGPU: use.Backend == backend.GPU, OnCPU: use.Backend == backend.CPU, Reason: use.Reason})
	})
}

func (g gauge) SourceStarted(source element.Source) {
	if decoder, is := source.(packetCounter); is {
		g.update(func(m *Meter) { m.decoding[decoder] = true })
	}
}

func (g gauge) SourceStopped(source element.Source) {
	if decoder, is := source.(packetCounter); is {
		g.update(func(m *Meter) {
			m.kept.Packets += decoder.Packets()
			delete(m.decoding, decoder)
		})
	}
}

// Read returns the counts so far.
func (m *Meter) Read() Reading {
	m.mu.Lock()
	defer m.mu.Unlock()
	reading := m.kept.Plus(m.nativeReading())
	for decoder := range m.decoding {
		reading.Packets += decoder.Packets()
	}
	return reading
}

func (m *Meter) nativeReading() Reading {
	if m.native == nil {
		return Reading{}
	}
	counts := C.fp_meter_counts(m.native)
	reading := Reading{Frames: int64(counts.frames), Busy: time.Duration(counts.busy), CPU: time.Duration(counts.cpu)}
	if counts.first != 0 {
		reading.First = time.UnixMicro(int64(counts.first))
	}
	if counts.pictured != 0 {
		reading.Pictured = time.UnixMicro(int64(counts.pictured))
	}
	for n := C.guint(0); ; n++ {
		feed := C.fp_meter_feed(m.native, n)
		if feed.caps == nil {
			return reading
		}
		reading.Feeds = append(reading.Feeds, Feed{C.GoString(feed.from), formatOf(media.CapsAt(unsafe.Pointer(feed.caps)))})
		C.fp_feed_clear(&feed)
	}
}

// Feed is what a stage last agreed to take from another.
type Feed struct {
	// From is empty where the other stage is behind a relay.
	From   string
	Format Format
}

// Format is the gist of fixed caps. What they do not say is zero.
type Format struct {
	MediaType, Format, DType string
	Width, Height            int
}

func formatOf(caps media.Caps) Format {
	width, height := caps.Size()
	return Format{caps.MediaType(), cmp.Or(caps.Field("format"), caps.Field("encoding-name")), caps.Field("dtype"), width, height}
}

// Sample is a buffer and its caps, which the caller releases.
type Sample struct {
	media.Buffer
	Caps   media.Caps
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
	return Sample{media.BufferAt(unsafe.Pointer(C.gst_sample_get_buffer(sample))), media.CapsAt(unsafe.Pointer(C.gst_sample_get_caps(sample))), sample}, true
}

// Release drops the reference to the sample.
func (s Sample) Release() { C.gst_sample_unref(s.native) }

// Close stops measuring. The meter can still be read.
func (m *Meter) Close() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.native != nil {
		m.kept = m.kept.Plus(m.nativeReading())
		C.fp_meter_unref(C.gpointer(m.native))
		m.native = nil
	}
}

// Reading is what a meter has counted.
type Reading struct {
	// Packets is how many a source has decoded.
	Frames, Packets int64
	// Busy is wall time. CPU is processor time, without that of an element's private threads.
	Busy, CPU time.Duration
	// First is when the first frame came, and Pictured when the one that is kept did. Either may be zero.
	First, Pictured time.Time
	Feeds           []Feed
	// OnGPU and OnCPU say where the stage has worked, and Reason why it last left the GPU.
	OnGPU, OnCPU bool
	Reason       string
}

// From returns the format that comes from a stage which feeds this one, if they have agreed on any.
func (r Reading) From(feeder string) (format Format, negotiated bool) {
	for _, name := range []string{feeder, ""} {
		if i := slices.IndexFunc(r.Feeds, func(feed Feed) bool { return feed.From == name }); i >= 0 {
			return r.Feeds[i].Format, true
		}
	}
	return Format{}, false
}

// Plus returns the reading with a later one added.
func (r Reading) Plus(later Reading) Reading {
	if r.First.IsZero() || !later.First.IsZero() && later.First.Before(r.First) {
		r.First = later.First
	}
	if later.Pictured.After(r.Pictured) {
		r.Pictured = later.Pictured
	}
	if later.Feeds != nil {
		r.Feeds = later.Feeds
	}
	return Reading{
		Pictured: r.Pictured, Feeds: r.Feeds,
		Frames: r.Frames + later.Frames, Packets: r.Packets + later.Packets, Busy: r.Busy + later.Busy, CPU: r.CPU + later.CPU,
		First: r.First, OnGPU: r.OnGPU || later.OnGPU, OnCPU: r.OnCPU || later.OnCPU, Reason: cmp.Or(later.Reason, r.Reason),
	}
}
