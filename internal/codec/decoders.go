// Package codec turns packets into frames. It puts libavcodec, NVDEC and nvJPEG behind one interface, so that
// the code above it, and with it every index and time, is the same on both back ends.
package codec

import (
	"sync/atomic"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/codec/bitstream"
	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/frame"
)

// Decoder turns packets into frames in display order.
type Decoder interface {
	// Send feeds a packet, or with nil ends the stream. Receive must have run dry.
	// A frame that is not wanted may come without its picture.
	Send(packet *libav.Packet, wanted bool) error
	Receive() (f libav.Frame, ready bool, err error)
	Close()
}

// JPEGTolerance is how many levels a sample that nvJPEG decodes may be from libavcodec's.
// JPEG leaves the rounding of its transform to the decoder.
const JPEGTolerance = 3

// GPUError is any failure on the GPU. The software decoder may yet succeed.
type GPUError struct{ Err error }

func (e GPUError) Error() string { return e.Err.Error() }
func (e GPUError) Unwrap() error { return e.Err }

// Counts say how many packets an input's decoders were given, and how many of those were stand-ins.
type Counts struct{ Packets, StandIns atomic.Int64 }

// Decoders makes the decoders of one stream, on one back end.
type Decoders struct {
	Backend backend.Choice
	// Threads is how many may be at work, in one decoder or in several.
	Threads   int
	OpenOnGPU func(lowLatency bool) (Decoder, error)
	// Share is set while a file is decoded by NVDEC.
	Share *Share
	// LowLatency is set where a frame's delay matters more than the number in a second.
	LowLatency bool
	// CanRestart is set where the reader can decode the stream again from its start, and Damaged
	// where it is doing so because it met damage.
	CanRestart, Damaged bool
	// Activity, if set, grows with every packet.
	Activity *atomic.Int64

	stream *libav.Stream
	counts *Counts
	idle   frame.Pool[int, *libav.Decoder]
	// leave, if set, undoes Join.
	leave func()
}

// NewDecoders chooses the back end as the stage asks, and tells the stage if it cannot be the GPU.
func NewDecoders(stream *libav.Stream, stage *backend.Stage, threads int, counts *Counts) (*Decoders, error) {
	d := &Decoders{stream: stream, Backend: backend.CPU, Threads: threads, counts: counts}
	d.idle.Budget, d.idle.Discard = threads, (*libav.Decoder).Close
	if stream.Refusal != nil || !stage.WantsGPU() {
		return d, stream.Refusal
	}
	var err error
	if d.OpenOnGPU, err = hardwareFor(stream, stage.Request); err != nil {
		return d, stage.LeaveGPU(err)
	}
	d.Backend, d.Threads = backend.GPU, min(threads, MaxDecoders)
	return d, nil
}

// CheckStream reports why a stream cannot be decoded on a GPU, if it cannot.
func CheckStream(stream *libav.Stream, request backend.Request) error {
	_, err := hardwareFor(stream, request)
	return err
}

// Start returns a pass with a decoder of its own, which the caller closes. With reuse, that may be one that has been used
// and reset. A reset leaves headers and old pictures behind, so reuse is safe only from a key frame that is known to
// replace them.
func (d *Decoders) Start(threads int, reuse bool, packets Supply) (*Pass, error) {
	if d.Damaged && !reuse || bitstream.DiffersByThreads(d.stream.Codec, d.stream.Headers) {
		threads = 1
	}
	opened, err := d.open(threads, reuse)
	if err != nil {
		return nil, d.markError(err)
	}
	if d.stream.Codec == "hevc" {
		opened = &splicing{Decoder: opened, inspector: NewInspector(d.stream)}
	}
	return &Pass{decoder: counted{opened, d}, supply: packets}, nil
}

func (d *Decoders) open(threads int, reuse bool) (Decoder, error) {
	if d.Backend == backend.GPU {
		return d.OpenOnGPU(d.LowLatency)
	}
	if !reuse {
		opened, err := d.stream.NewDecoder(threads, d.clears())
		return software{Decoder: opened}, err
	} else if idle, found := d.idle.Take(threads); found {
		return software{idle, threads, &d.idle}, nil
	}
	opened, err := d.stream.NewDecoder(threads, d.clears())
	return software{opened, threads, &d.idle}, err
}

// clears reports whether pictures are cleared before they are decoded. That takes time,
// which is saved where a frame that needs it is sure to be decoded again.
func (d *Decoders) clears() bool { return !d.CanRestart || d.Damaged || !d.stream.ReportsGaps() }

// ConcealsRepeatably reports whether a new decoder conceals damage in the same way every time. One with threads does not,
// and JPEG's uses none.
func (d *Decoders) ConcealsRepeatably() bool {
	return d.Damaged || d.Threads == 1 && d.clears() || d.stream.Codec == JPEG
}

// markError marks a decoder's error as a GPUError if it is one.
func (d *Decoders) markError(err error) error {
	if err != nil && d.Backend == backend.GPU {
		return GPUError{Err: err}
	}
	return err
}

// Join adds a file to its GPU's scheduler, or to the count of files that NVDEC has refused. One that spreads takes more
// threads than it was given, if others have no use for them.
func (d *Decoders) Join(stage *backend.Stage, spreads bool) {
	if stage.Choice == backend.CPU || d.Backend == backend.GPU && d.stream.Codec == JPEG { // nvJPEG takes no decode engine
		return
	}
	switch e := enginesOf(stage.Device); {
	case e == nil:
	case d.Backend == backend.GPU:
		d.Share = e.join()
		d.leave = d.Share.leave
		if spreads {
			d.Threads = min(e.count+1, MaxDecoders)
		}
	default:
		threads, leave := spareCores.share()
		d.leave = leave
		if spreads {
			d.Threads = max(d.Threads, threads)
			d.idle.Budget = d.Threads
		}
	}
}

// Close frees the idle decoders. Every Pass must have been closed.
func (d *Decoders) Close() {
	d.idle.Drain()
	if d.leave != nil {
		d.leave()
	}
}

// software is libavcodec's decoder, on loan if it has a pool.
type software struct {
	*libav.Decoder
	threads int
	pool    *frame.Pool[int, *libav.Decoder]
}

func (s software) Send(packet *libav.Packet, _ bool) error { return s.Decoder.Send(packet) }

func (s software) Close() {
	if s.pool == nil {
		s.Decoder.Close()
		return
	}
	s.Reset()
	s.pool.Put(s.threads, s.Decoder, s.threads)
}

// counted counts a decoder's packets, and marks its errors as the GPU's if they are.
type counted struct {
	Decoder
	owner *Decoders
}

func (w counted) Send(packet *libav.Packet, wanted bool) error {
	if packet != nil && packet.Key {
		if err := refusalOf(w.owner.stream, packet); err != nil {
			return err
		}
	}
	err := w.Decoder.Send(packet, wanted)
	if packet != nil && (err == nil || w.owner.Backend == backend.CPU) { // what NVDEC refuses is not decoded
		w.owner.counts.Packets.Add(1)
		if packet.StandIn {
			w.owner.counts.StandIns.Add(1)
		}
		if w.owner.Activity != nil {
			w.owner.Activity.Add(1)
		}
	}
	return w.owner.markError(err)
}

// Threads is how many threads an input should have when that many inputs are
// decoded at once. Decoding threads wait on each other, so an input that has
// several cores gets one more.
func Threads(inputs int) int { return threadsAmong(backend.Cores, inputs) }

func threadsAmong(cores, inputs int) int {
	if share := (cores + inputs - 1) / inputs; share > 1 {
		return min(share+1, 16)
	}
	return 1
}
