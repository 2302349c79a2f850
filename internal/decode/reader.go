// Package decode gives the frames that a sampler asks of a video file, with NVDEC
// or libavcodec. Each is the frame that a full decode gives under that index.
//
// A tape numbers the packets. An index lists the frames that they make, by
// prediction where that is safe and otherwise by decoding. A planner turns the
// sampler's picks into runs, each on a decoder of its own.
//
// Live is the reader of cameras, which keeps no such lists.
package decode

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/sample"
)

// Frame is a picture and its place in the video. The caller releases the picture.
type Frame struct {
	Picture *frame.Picture
	Video   frame.Video
	// Identity lacks its Input.
	frame.Identity
	// PTS never falls from frame to frame. It is Time, unless the sampler reorders.
	PTS time.Duration

	// ordinal counts the sampler's picks.
	ordinal int64
	// turn is the bitstream's orientation, which overrules the container's as it does in ffmpeg.
	turn frame.Orientation
}

// Options say what to decode.
type Options struct {
	// Stream counts the file's video streams from 0, or is MainStream.
	Stream int
	// Threads is how many threads may decode on the CPU, or decoders on the GPU.
	Threads int
	// Spreads lets the reader go past Threads on a host with a GPU: onto the engines that other
	// inputs leave idle, or onto the spare cores if NVDEC cannot decode the stream.
	Spreads bool
	Sample  sample.Spec
	// Straight decodes from the start of the stream, and leaves no packet out.
	Straight bool
	// Activity, if set, grows whenever a packet is read or decoded, or bytes arrive.
	Activity *atomic.Int64
	// Certificate is for storage.WithCertificate.
	Certificate string

	// readsAll takes no container's word for a packet.
	readsAll bool
}

// Work is what a reader has done.
type Work struct {
	// Packets counts those that were given to a decoder.
	Packets int64
	// Unplanned, if set, is why no packet could be left out.
	Unplanned string
	// JPEG is set for JPEG stills and Motion JPEG, whose samples depend on the back end.
	JPEG bool
}

// Reader decodes one file. Only Duration and Progress may be called beside its other methods.
type Reader struct {
	Options
	file   file
	stage  *backend.Stage
	stream *libav.Stream

	index   *index
	planner *planner
	// from is where the last seek went, and last the frame returned since. Its Picture
	// is nil if there is none.
	from time.Duration
	last Frame
	// first describes frame 0, once a frame has been returned.
	first frame.Video
	// ended is what Next returns once there are no more frames.
	ended error

	fed atomic.Int64
	// duration is zero while unknown, and reached is the last frame's Time.
	duration, reached atomic.Int64
	scanned           sync.Once
	unplanned         error
	damage            error
	// unsplit is set once splitting the file has failed.
	unsplit bool
}

// Open prepares to decode a local file.
func Open(path string, stage *backend.Stage, options Options) (*Reader, error) {
	f := options.newFile(path)
	demuxer, err := f.open()
	if err != nil {
		return nil, err
	}
	return newReader(f, demuxer, stage, options)
}

// newReader takes over the file and its demuxer.
func newReader(f file, demuxer *libav.Demuxer, stage *backend.Stage, options Options) (_ *Reader, err error) {
	r := &Reader{Options: options, file: f, stage: stage}
	r.Threads, demuxer.Activity = max(1, r.Threads), f.activity
	if r.stream, err = demuxer.Describe(); err != nil {
		demuxer.Close()
		f.close()
		return nil, err
	}
	if !r.Sample.Reorders() {
		r.duration.Store(int64(r.stream.Duration))
	}
	// There is nothing to plan where every frame is wanted, unless the file is split.
	if err := r.newIndex(demuxer, !r.Sample.Consecutive()); err != nil {
		r.stream.Close()
		f.close()
		return nil, err
	}
	return r, nil
}

// newIndex takes over the demuxer.
func (r *Reader) newIndex(demuxer *libav.Demuxer, skips bool) error {
	d, err := newDecoders(r.stream, r.stage, r.Threads, &r.fed)
	if err != nil {
		demuxer.Close()
		return err
	}
	d.activity, d.ofFile, d.damaged = r.file.activity, true, r.damage != nil
	d.join(r.stage, r.Spreads)
	splits := !skips && r.worthSplitting(d)
	r.index = newIndex(newTape(demuxer, r.file.open, r.stream, skips || splits), d, (skips || splits) && !r.Straight && r.unplanned == nil)
	if splits {
		r.index.tape.longest = maxSplitGroup
	}
	if r.index.predicts && !r.readsAll && mayExcerpt(r.file.object, r.stream, &r.Sample) {
		r.index.tape.excerpt = &excerpt{object: r.file.object}
	}
	return nil
}

// startOver forgets what is known of the frames.
func (r *Reader) startOver(skips bool) error {
	if r.closeIndex(); r.file.object != nil {
		r.file.object.expect(nil)
	}
	demuxer, err := r.file.open()
	if err != nil {
		return err
	}
	return r.newIndex(demuxer, skips)
}

// Next returns the next frame, or io.EOF after the last. It may be called again
// after an error of the context.
func (r *Reader) Next(ctx context.Context) (Frame, error) {
	for r.ended == nil {
		if r.planner == nil {
			r.planner = startPlanner(r.index, &r.Sample, r.returned())
		}
		f, err := r.planner.next(ctx)
		if err == nil {
			r.stage.Used(r.index.decoders.backend)
			r.index.tape.labelStill(&f)
			if r.first.Format == nil {
				r.first = f.Video
				if decoded := r.index.first.Load(); decoded != nil && f.Index > 0 {
					r.first = *decoded
				}
				r.first.Orientation = cmp.Or(r.index.firstTurn, r.first.Orientation)
			}
			f.Video.Orientation = cmp.Or(f.turn, f.Video.Orientation)
			r.last = f
			r.reached.Store(int64(f.Time))
			return f, nil
		} else if errors.Is(err, ctx.Err()) {
			return f, err
		}
		if errors.Is(err, io.EOF) {
			r.learnDuration()
		}
		r.stopPlanner()
		r.ended = r.recover(err)
	}
	return Frame{}, r.ended
}

// returned tells the picks that lie before the last seek or have been returned since.
func (r *Reader) returned() func(Frame) bool {
	from, last, reorders := r.from-frame.TimeTolerance, r.last, r.Sample.Reorders()
	return func(pick Frame) bool {
		// Damage can change the number of frames, and with it what the sampler picks.
		repeats := last.Picture != nil && !reorders && r.Sample.Short != sample.Repeat && pick.Index <= last.Index
		return pick.PTS < from || last.Picture != nil && pick.ordinal <= last.ordinal || repeats
	}
}

// recover starts over more warily, or returns the error if that cannot help.
func (r *Reader) recover(cause error) error {
	if r.index.isSplit() && mayComeOfSplitting(cause) {
		r.unsplit = true
		return r.startOver(r.from > 0)
	}
	if fault, onGPU := errors.AsType[gpuFault](cause); onGPU {
		if err := r.stage.LeaveGPU(fault.error); err != nil {
			return err
		}
		return r.startOver(r.last.Picture != nil || r.from > 0 || !r.Sample.Consecutive())
	}
	if errors.Is(cause, errTable) {
		r.readsAll = true
		return r.startOver(true)
	}
	mayConcealAlike := errors.Is(cause, libav.ErrDamaged) && !r.index.decoders.concealsAlike()
	if surprise, is := errors.AsType[unpredictable](cause); is && (r.index.predicts || mayConcealAlike) {
		if r.unplanned = surprise.error; errors.Is(r.unplanned, libav.ErrDamaged) {
			r.damage = r.unplanned
		}
		return r.startOver(true)
	}
	return cause
}

// Seek makes Next go on from the first frame whose PTS is at or after a time.
func (r *Reader) Seek(to time.Duration) error {
	if r.planner == nil && r.ended == nil && to == r.from {
		return nil
	}
	r.stopPlanner()
	r.from, r.last, r.ended = to, Frame{}, nil
	// A stretch that is half decoded would have to be finished before it is decoded again.
	if x := r.index; x == nil || x.measuring != nil || !x.predicts && to > 0 && x.tape.inspector == nil {
		r.ended = r.startOver(to > 0 || !r.Sample.Consecutive())
	}
	return r.ended
}

// First describes frame 0, whether or not the sampler takes it, once Next has returned a frame.
func (r *Reader) First() frame.Video { return r.first }

// Damage returns the first damage that was passed over, once Next has ended.
func (r *Reader) Damage() error { return r.damage }

// Packets is how many the decoders have been given. It may be called at any time.
func (r *Reader) Packets() int64 { return r.fed.Load() }

// Work says what has been done so far.
func (r *Reader) Work() Work {
	work := Work{Packets: r.fed.Load(), JPEG: r.stream.Codec == JPEGCodec}
	switch {
	case r.damage != nil && r.unplanned != nil:
		work.Unplanned = "the video is damaged"
	case r.unplanned != nil:
		work.Unplanned = r.unplanned.Error()
	case !r.Sample.Consecutive() && r.index != nil && r.index.tape.inspector == nil:
		work.Unplanned = "the frames of " + r.stream.Codec + " cannot be told from its packets"
	}
	return work
}

// Rate is the stream's nominal frames per second.
func (r *Reader) Rate() frame.Ratio { return r.stream.Video.Rate }

func (r *Reader) stopPlanner() {
	if r.planner != nil {
		r.planner.stop()
		r.planner, r.damage = nil, cmp.Or(r.index.firstDamage(), r.damage)
	}
}

func (r *Reader) closeIndex() {
	r.stopPlanner()
	if r.index != nil {
		r.index.close()
		r.index = nil
	}
}

// Close closes the file. Pictures already returned stay valid.
func (r *Reader) Close() {
	r.file.interrupt.Set()
	r.closeIndex()
	r.stream.Close()
	r.file.close()
}
