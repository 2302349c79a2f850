package decode

import (
	"fmt"
	"sync/atomic"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/codec/bitstream"
	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/frame"
)

// decoder turns packets into frames in display order.
type decoder interface {
	// Send feeds a packet, or with nil ends the stream. Receive must have run dry.
	// A frame that is not wanted may come without its picture.
	Send(packet *libav.Packet, wanted bool) error
	Receive() (f libav.Frame, ready bool, err error)
	Close()
}

// JPEGCodec is FFmpeg's name for JPEG stills and Motion JPEG.
const JPEGCodec = "mjpeg"

// JPEGTolerance is how many levels a sample that nvJPEG decodes may be from libavcodec's.
// JPEG leaves the rounding of its transform to the decoder.
const JPEGTolerance = 3

// gpuFault is any failure on the GPU. The software decoder may yet succeed.
type gpuFault struct{ error }

func (f gpuFault) Unwrap() error { return f.error }

// decoders makes the decoders of one stream, on one back end.
type decoders struct {
	stream  *libav.Stream
	backend backend.Choice
	// threads is how many may be at work, in one decoder or in several.
	threads     int
	newHardware func(prompt bool) (decoder, error)
	// seat is a file's while it is on the GPU, and leave, if set, ends its stay on either back end.
	seat  *seat
	leave func()
	// prompt is set where a frame's delay matters more than the number in a second.
	prompt bool
	// ofFile is set where the reader can start over, and damaged where it has met damage.
	// What threads conceal differs from run to run.
	ofFile, damaged bool
	idle            frame.Pool[int, *libav.Decoder]
	// fed counts the packets that the decoders were given.
	fed *atomic.Int64
	// activity, if set, counts them too, and the stand-ins.
	activity *atomic.Int64
}

func newDecoders(stream *libav.Stream, stage *backend.Stage, threads int, fed *atomic.Int64) (*decoders, error) {
	d := &decoders{stream: stream, backend: backend.CPU, threads: threads, fed: fed}
	d.idle.Budget, d.idle.Discard = threads, (*libav.Decoder).Close
	if stream.Refusal != nil || !stage.WantsGPU() {
		return d, stream.Refusal
	}
	var err error
	if d.newHardware, err = hardwareFor(stream, stage.Request); err != nil {
		return d, stage.LeaveGPU(err)
	}
	d.backend, d.threads = backend.GPU, min(threads, maxDecoders)
	return d, nil
}

// start returns a pass with a decoder of its own, which the caller closes. Unless it may
// reuse one, it gets a new one, which nothing else uses: a reset leaves headers and old pictures
// behind, and only a predicted entry is known to replace all that matters of them.
func (d *decoders) start(threads int, reuse bool, packets supply) (*pass, error) {
	if d.damaged && !reuse {
		threads = 1
	}
	opened, err := d.open(threads, reuse)
	if err != nil {
		return nil, d.blame(err)
	}
	return &pass{decoder: watched{opened, d}, supply: packets}, nil
}

func (d *decoders) open(threads int, reuse bool) (decoder, error) {
	if d.backend == backend.GPU {
		return d.newHardware(d.prompt)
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
func (d *decoders) clears() bool { return !d.ofFile || d.damaged || !d.stream.ReportsGaps() }

// concealsAlike reports whether a stretch's decoder conceals damage in the same way every time.
// JPEG's uses no threads.
func (d *decoders) concealsAlike() bool {
	return d.damaged || d.threads == 1 && d.clears() || d.stream.Codec == JPEGCodec
}

// blame marks a decoder's error as a gpuFault if it is one.
func (d *decoders) blame(err error) error {
	if err != nil && d.backend == backend.GPU {
		return gpuFault{err}
	}
	return err
}

// join counts a file among those of its GPU, or among those that NVDEC has left to the cores.
// One that spreads takes more threads than it was given, if others have no use for them.
func (d *decoders) join(stage *backend.Stage, spreads bool) {
	if stage.Choice == backend.CPU || d.backend == backend.GPU && d.stream.Codec == JPEGCodec { // nvJPEG takes no decode engine
		return
	}
	switch e := enginesOf(stage.Device); {
	case e == nil:
	case d.backend == backend.GPU:
		d.seat = e.seat()
		if d.leave = d.seat.leave; spreads {
			d.threads = min(e.count+1, maxDecoders)
		}
	default:
		threads, leave := spareCores.share()
		if d.leave = leave; spreads {
			d.threads = max(d.threads, threads)
			d.idle.Budget = d.threads
		}
	}
}

func (d *decoders) close() {
	if d.idle.Drain(); d.leave != nil {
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

// watched counts a decoder's packets, and blames its errors.
type watched struct {
	decoder
	*decoders
}

func (w watched) Send(packet *libav.Packet, wanted bool) error {
	if packet != nil && packet.Key {
		if err := refusalOf(w.stream, packet); err != nil {
			return err
		}
	}
	err := w.decoder.Send(packet, wanted)
	if packet != nil && (err == nil || w.backend == backend.CPU) { // what NVDEC refuses is not decoded
		if !packet.StandIn {
			w.fed.Add(1)
		}
		if w.activity != nil {
			w.activity.Add(1)
		}
	}
	return w.blame(err)
}

// refusalOf finds the sound video that only its packets show to be of no use.
func refusalOf(stream *libav.Stream, packet *libav.Packet) error {
	switch {
	case stream.Codec == "hevc" && bitstream.HasDolbyColours(stream.Headers, packet.Data()):
		return fmt.Errorf("%w (profile 5)", libav.ErrDolbyColours)
	case stream.Codec == "webp" && bitstream.IsAnimatedWebP(packet.Data()):
		return fmt.Errorf("this is an animated WebP, which FFmpeg %s cannot decode", libav.Version())
	}
	return nil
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
