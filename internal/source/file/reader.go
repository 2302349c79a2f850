// Package file gives the frames that a sampler asks of a video file. Each is the frame that a full decode gives under that index.
//
// The sampler picks frames from the file's index. A planner gathers the picks into plans, one for each key frame at which
// decoding must start, and gives each plan to a run, which has a decoder of its own. Runs work side by side.
package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/codec"
	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/sample"
	"github.com/framepipe/framepipe/internal/source/demux"
	"github.com/framepipe/framepipe/internal/source/index"
)

// pick is a frame that the sampler has chosen.
type pick struct {
	frame.Identity
	PTS time.Duration
	// ordinal counts the picks.
	ordinal int64
	// orientation is the bitstream's orientation, which overrules the container's as it does in ffmpeg.
	orientation frame.Orientation
}

// decodedPick is a pick with its picture.
type decodedPick struct {
	pick
	Picture *frame.Picture
	Video   frame.Video
}

// Options say what to decode.
type Options struct {
	// Stream counts the file's video streams from 0, or is MainStream.
	Stream int
	// Threads is how many threads may decode on the CPU, or decoders on the GPU.
	Threads int
	// UsesIdleDecoders lets the reader go past Threads on a host with a GPU: onto the engines that other
	// inputs leave idle, or onto the spare cores if NVDEC cannot decode the stream.
	UsesIdleDecoders bool
	Sample           sample.Spec
	// DecodesAll decodes from the start of the stream, and leaves no packet out.
	DecodesAll bool
	// Activity, if set, grows whenever a packet is read or decoded, or bytes arrive.
	Activity *atomic.Int64
	// Certificate and Timeout are as in demux.Input.
	Certificate string
	Timeout     time.Duration

	// readsAll forbids trusting the sample table for packets that are not read.
	readsAll bool
}

// Work is what a reader has done.
type Work struct {
	// Packets counts those that were given to a decoder. StandIns of them were made-up H.264 frames, which take next to no time.
	Packets, StandIns int64
	// Unplanned, if set, is why no packet could be left out.
	Unplanned string
	// JPEG is set for JPEG stills and Motion JPEG, whose samples depend on the back end.
	JPEG bool
}

// Reader decodes one file. Duration, Progress and Packets may be called beside its other methods, but for Select.
type Reader struct {
	Options
	input  *demux.Input
	stage  *backend.Stage
	stream *libav.Stream

	index   *index.Index
	planner *planner
	// from is where the last seek went, and last the frame returned since, if hasLast is set.
	from    time.Duration
	last    pick
	hasLast bool
	// first describes frame 0, once a frame has been returned.
	first frame.Video
	// ended is what Next returns once there are no more frames.
	ended error

	counts codec.Counts
	// duration is zero while unknown, and reached is the last frame's Time.
	duration, reached atomic.Int64
	scanned           sync.Once
	unplanned         error
	damage            error
	// unsplit is set once splitting the file has failed, and stale once the cache has not matched it.
	unsplit, stale bool
}

// Open prepares to decode a file on a disk, or on an HTTP or S3 server. The context is for the opening only.
func Open(ctx context.Context, location string, stage *backend.Stage, options Options) (*Reader, error) {
	input := &demux.Input{Location: demux.Location(location), Stream: options.Stream, Certificate: options.Certificate, Timeout: options.Timeout, Activity: options.Activity}
	stop := context.AfterFunc(ctx, input.Interrupt.Set)
	r, err := newReader(input, stage, options)
	if stop() {
		return r, err
	} else if err == nil {
		r.Close()
	}
	return nil, ctx.Err()
}

// newReader takes ownership of the input.
func newReader(input *demux.Input, stage *backend.Stage, options Options) (_ *Reader, err error) {
	defer func() {
		if err != nil {
			input.Close()
		}
	}()
	demuxer, err := input.Open()
	if err != nil {
		return nil, err
	}
	r := &Reader{Options: options, input: input, stage: stage}
	r.Threads = max(1, r.Threads)
	if r.stream, err = demuxer.Describe(); err != nil {
		demuxer.Close()
		return nil, err
	}
	r.resetDuration()
	// There is nothing to plan where every frame is wanted, unless the file is split.
	if err := r.newIndex(demuxer, !r.Sample.Consecutive()); err != nil {
		r.stream.Close()
		return nil, err
	}
	return r, nil
}

// newIndex takes ownership of the demuxer.
func (r *Reader) newIndex(demuxer *libav.Demuxer, inspect bool) error {
	d, err := codec.NewDecoders(r.stream, r.stage, r.Threads, &r.counts)
	if err != nil {
		demuxer.Close()
		return err
	}
	d.Activity, d.CanRestart, d.Damaged = r.input.Activity, true, r.damage != nil
	d.Join(r.stage, r.UsesIdleDecoders)
	// Only a packet can say for sure that it is not a key frame, so for keyframes all are read.
	options := index.Options{Inspect: inspect, Sparse: inspect && !r.readsAll && !r.Sample.Keyframes, Cached: !r.stale}
	if !inspect && r.worthSplitting(d) {
		options.Inspect, options.MaxGOP = true, maxSplitGOP
	}
	options.Predict = options.Inspect && !r.DecodesAll && r.unplanned == nil
	r.index = index.New(r.input, demuxer, r.stream, d, options)
	return nil
}

// startOver forgets what is known of the frames.
func (r *Reader) startOver(inspect bool) error {
	r.closeIndex()
	if r.input.Object != nil {
		r.input.Object.Expect(nil)
	}
	demuxer, err := r.input.Open()
	if err != nil {
		return err
	}
	return r.newIndex(demuxer, inspect)
}

// Next returns the next frame, or io.EOF after the last. It may be called again
// after an error of the context.
func (r *Reader) Next(ctx context.Context) (sample.Frame, error) {
	for r.ended == nil {
		if r.planner == nil {
			r.planner = startPlanner(r.index, &r.Sample, r.returned())
		}
		f, err := r.planner.next(ctx)
		if err == nil {
			return r.give(f), nil
		} else if errors.Is(err, ctx.Err()) {
			return sample.Frame{}, err
		}
		if errors.Is(err, io.EOF) {
			r.learnDuration()
		}
		r.stopPlanner()
		r.ended = r.recover(err)
	}
	return sample.Frame{}, r.ended
}

// give completes the description of a frame, and notes that it has left.
func (r *Reader) give(f decodedPick) sample.Frame {
	r.stage.Used(r.index.Decoders.Backend)
	if still := r.index.Still(); still != nil && f.Index == 0 {
		// FFmpeg takes the ratio of the densities for the pixels' aspect, which is its inverse.
		f.Video.PixelAspect = cmp.Or(still.Density.PixelAspect(), f.Video.PixelAspect)
		// A sampler may repeat a picture that has been handed on, which must not be written to.
		if f.Picture.Still == nil {
			f.Picture.Still = still
		}
	}
	if r.first.Format == nil {
		r.first = f.Video
		if decoded := r.index.First.Load(); decoded != nil && f.Index > 0 {
			r.first = *decoded
		}
		r.first.Orientation = cmp.Or(r.index.FirstOrientation, r.first.Orientation)
	}
	f.Video.Orientation = cmp.Or(f.orientation, f.Video.Orientation)
	r.last, r.hasLast = f.pick, true
	r.reached.Store(int64(f.Time))
	rate := r.Sample.SampledRate(r.Rate())
	duration := cmp.Or(rate, f.Video.Rate).Period()
	f.Video.Rate = rate
	return sample.Frame{Identity: f.Identity, Picture: f.Picture, Video: f.Video, PTS: f.PTS, Duration: duration}
}

// returned gives a test for the picks that lie before the last seek or have been returned since.
func (r *Reader) returned() func(pick) bool {
	from, last, hasLast, reorders := r.from-frame.TimeTolerance, r.last, r.hasLast, r.Sample.Reorders()
	return func(pick pick) bool {
		// Damage can change the number of frames, and with it what the sampler picks.
		repeats := hasLast && !reorders && r.Sample.Short != sample.Repeat && pick.Index <= last.Index
		return pick.PTS < from || hasLast && pick.ordinal <= last.ordinal || repeats
	}
}

// recover starts over in a way that is slower and safer, or returns the error if that cannot help.
func (r *Reader) recover(cause error) error {
	if r.index.MaxGOP > 0 && mayComeOfSplitting(cause) {
		r.unsplit = true
		return r.startOver(r.from > 0)
	}
	if fault, onGPU := errors.AsType[codec.GPUError](cause); onGPU {
		if err := r.stage.LeaveGPU(fault.Err); err != nil {
			return err
		}
		return r.startOver(r.hasLast || r.from > 0 || !r.Sample.Consecutive())
	}
	if errors.Is(cause, demux.ErrChanged) && r.index.DropCached() && !r.hasLast {
		r.stale = true
		return r.startOver(true)
	}
	if errors.Is(cause, index.ErrSampleTable) {
		r.readsAll = true
		return r.startOver(true)
	}
	retriesOnOneThread := errors.Is(cause, libav.ErrDamaged) && !r.index.Decoders.ConcealsRepeatably()
	if surprise, is := errors.AsType[index.Unpredictable](cause); is && (r.index.Predict || retriesOnOneThread) {
		r.unplanned = surprise.Cause
		if errors.Is(r.unplanned, libav.ErrDamaged) {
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
	r.from, r.hasLast, r.ended = to, false, nil
	// A range that is half decoded would have to be finished before it is decoded again.
	if x := r.index; x == nil || x.IsCounting() || !x.Predict && to > 0 && !x.IsInspected() {
		r.ended = r.startOver(to > 0 || !r.Sample.Consecutive())
	}
	return r.ended
}

// Select makes Next give the frames of another sampler, from its first. What is known of the file is kept where it serves.
func (r *Reader) Select(spec sample.Spec) error {
	r.stopPlanner()
	r.Sample, r.from, r.hasLast, r.ended = spec, 0, false, nil
	r.resetDuration()
	// An index that was made for reading straight through cannot skip.
	if x := r.index; x == nil || x.IsCounting() || !x.IsInspected() || x.MaxGOP > 0 || x.IsSparse() && spec.Keyframes {
		r.ended = r.startOver(!spec.Consecutive())
	}
	return r.ended
}

// Count is how many frames the sampler picks, before Next has been called for it. Damage that is found later may change that.
func (r *Reader) Count(ctx context.Context) (count int64, _ error) {
	for r.ended == nil {
		t := r.index.Timeline(ctx)
		// Next reports a sampler that does not fit the video.
		if picks, err := r.Sample.Picks(t); err == nil {
			count = sample.Count(picks)
		}
		if t.Err == nil {
			return count, nil
		}
		r.ended = r.recover(t.Err)
	}
	return 0, r.ended
}

// First describes frame 0, whether or not the sampler takes it, once Next has returned a frame.
func (r *Reader) First() frame.Video {
	first := r.first
	first.Rate = r.Sample.SampledRate(r.Rate())
	return first
}

// Version is the input's own where it has one, and otherwise its size and duration.
func (r *Reader) Version() string {
	return cmp.Or(r.input.Version, fmt.Sprint(r.input.Size, r.stream.Duration))
}

// Damage returns the first damage that was passed over, once Next has ended.
func (r *Reader) Damage() error { return r.damage }

// Packets is how many the decoders have been given. It may be called at any time.
func (r *Reader) Packets() int64 { return r.counts.Packets.Load() }

// Work says what has been done so far.
func (r *Reader) Work() Work {
	work := Work{Packets: r.Packets(), StandIns: r.counts.StandIns.Load(), JPEG: r.stream.Codec == codec.JPEG}
	switch {
	case r.damage != nil && r.unplanned != nil:
		work.Unplanned = "the video is damaged"
	case r.unplanned != nil:
		work.Unplanned = r.unplanned.Error()
	case !r.Sample.Consecutive() && r.index != nil && !r.index.IsInspected():
		work.Unplanned = "the frames of " + r.stream.Codec + " cannot be told from its packets"
	}
	return work
}

// Rate is the stream's nominal frames per second.
func (r *Reader) Rate() frame.Ratio { return r.stream.Video.Rate }

func (r *Reader) stopPlanner() {
	if r.planner != nil {
		r.planner.stop()
		r.planner, r.damage = nil, cmp.Or(r.index.Damage(), r.damage)
	}
}

func (r *Reader) closeIndex() {
	r.stopPlanner()
	if r.index != nil {
		r.index.Close()
		r.index = nil
	}
}

// Close closes the file. Pictures already returned stay valid.
func (r *Reader) Close() {
	r.input.Interrupt.Set()
	r.closeIndex()
	r.stream.Close()
	r.input.Close()
}
