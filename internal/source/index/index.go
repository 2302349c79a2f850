// Package index lists the frames that a full decode of a file gives, and what it takes to decode each of them.
//
// An entry is a random access point: a packet at which decoding can begin. To predict a frame is to tell its
// place from headers alone, and has nothing to do with inter prediction.
//
// A packet table numbers the packets, and can return any of them again. The frames of a GOP are predicted
// from the headers of its packets where that is safe, and are otherwise counted by decoding it.
package index

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"sync/atomic"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/codec"
	"github.com/framepipe/framepipe/internal/codec/bitstream"
	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/packed"
	"github.com/framepipe/framepipe/internal/sample"
	"github.com/framepipe/framepipe/internal/source/demux"
)

// NoFrame is the frame of a packet that gives none, or whose frame has not been listed yet.
const NoFrame = -1

// Frame is what is known of a frame, and what it takes to decode it. It is packed, so it must hold no pointer.
type Frame struct {
	sample.Timing
	// Packet is the one that the frame comes with. A decoder gives the frame once
	// it has had the packets from Origin to Last, and has been drained.
	Packet, Origin, Last int
	// Range is zero if the frame was predicted.
	Range Range
	// Orientation is the one that the bitstream gives it.
	Orientation frame.Orientation
	// Doubtful is set after damage that another decoder might conceal in another way.
	Doubtful bool
	// Missing is set where the container lists a picture that could not be decoded.
	Missing bool
	// recovery is how many packets after Origin there is a recovery point that serves as well.
	recovery int
}

// Range is a part of the stream whose frames were found by decoding it.
type Range struct {
	// Decoded is set in every range but the zero one.
	Decoded bool
	// firstPacket is the first whose frame belongs to the range. Decoding starts
	// earlier where its leading pictures need that.
	firstPacket int
	FirstFrame  int64
}

// Index lists a file's frames as far as it has been asked to. It is for one goroutine at a time.
type Index struct {
	// Options are those in force. Without Predict, the whole stream is one Range.
	Options
	Decoders *codec.Decoders
	listing

	// Recent are the last frames that were decoded to count them.
	Recent RecentFrames
	// First is set if frame 0 was found by decoding it. Frames are predicted only for as long
	// as their size and aspect stay those of frame 0.
	First atomic.Pointer[frame.Video]
	// FrameBytes is the size of the largest frame known.
	FrameBytes int

	input   *demux.Input
	packets *packetTable
	// begun is set once it is decided where the packet table comes from. sparse is nil unless that is the sample table.
	begun  bool
	sparse *sparseRead
	// counting is set while a range is being decoded.
	counting *countingPass
	damage   error
	// emptySample is for the first gap that no damage explains. Unlike damage, it casts no doubt on later frames.
	emptySample error
}

// listing is the frames so far, and what it takes to go on from them.
type listing struct {
	Clock  demux.Clock
	Frames packed.List[Frame]
	// frameOf has the frames of the packets up to the last that has one.
	frameOf packed.List[int64]
	// End is when the last frame so far leaves the screen, and Complete is set once no frame follows it.
	End      int64
	Complete bool
	// FirstOrientation is frame 0's, and is set when that frame is listed.
	FirstOrientation frame.Orientation
	// next is the first packet that is not accounted for, and gop the last GOP that was examined.
	next int
	gop  *gop
	gaps gaps
}

// countingPass decodes a range to find its frames, each of which gets its Range, Origin and Doubtful.
type countingPass struct {
	*codec.Pass
	Range    Range
	Origin   int
	Doubtful bool
}

// Options say how an index is made.
type Options struct {
	// Inspect parses the packets' headers. Predict lists a GOP's frames from them without decoding it, where that is safe.
	Inspect, Predict bool
	// MaxGOP, if set, is the most packets of a GOP that are worth reading ahead to predict it.
	MaxGOP int
	// Sparse allows an MP4 file's frames to be listed from its sample table. See Confirm.
	Sparse bool
	// Cached allows the index to be taken from an earlier reader, or its packet table from the cache.
	Cached bool
}

// New takes ownership of the decoders, and a demuxer at the start of the input.
func New(input *demux.Input, demuxer *libav.Demuxer, stream *libav.Stream, decoders *codec.Decoders, options Options) *Index {
	t := newPacketTable(demuxer, input, stream, options.Inspect)
	t.maxGOP = options.MaxGOP
	options.Predict = options.Predict && t.inspector != nil
	byTable := mayGoByTable(input, demuxer, stream)
	options.Sparse = options.Sparse && options.Predict && byTable
	x := newIndex(t, decoders, options)
	x.input, x.gaps.byTable = input, byTable
	return x
}

// IsSparse reports whether the index was made from a sample table, whose word for key frames may be wrong.
func (x *Index) IsSparse() bool { return x.sparse != nil }

// DropCached removes the cached table that the index was made from, and reports whether there was one.
func (x *Index) DropCached() bool {
	t := x.packets
	if t.cached > 0 {
		t.stale = true
		dropSnapshots(x.input.Version)
		_ = os.Remove(t.cachePath(x.input))
	}
	return t.cached > 0
}

// IsInspected is false where the codec's packets tell nothing, or were not asked to.
func (x *Index) IsInspected() bool { return x.packets.inspector != nil }

// IsCounting reports whether a decoder is in the middle of a range.
func (x *Index) IsCounting() bool { return x.counting != nil }

// Packet describes one that has been scanned.
func (x *Index) Packet(number int) Packet { return x.packets.infos.At(number) }

// FrameOf returns the index of a packet's frame, or NoFrame.
func (x *Index) FrameOf(packet int) int64 {
	if packet < 0 || packet >= x.frameOf.Len() {
		return NoFrame
	}
	return x.frameOf.At(packet)
}

// Frame describes one that has been listed.
func (x *Index) Frame(index int64) Frame {
	f := x.Frames.At(int(index))
	// The pictures that lead a recovery point need stand-ins, which NVDEC is not given.
	if f.recovery > 0 && x.Decoders.Backend == backend.CPU {
		f.Origin += f.recovery
	}
	return f
}

// Load returns a packet for the caller to free, or io.EOF for one past the last.
func (x *Index) Load(ctx context.Context, number int) (*libav.Packet, error) {
	return x.packets.load(ctx, number)
}

func newIndex(t *packetTable, d *codec.Decoders, options Options) *Index {
	video := t.stream.Video
	x := &Index{packets: t, Decoders: d, Options: options, listing: listing{Clock: demux.NewClock(t.stream.TimeBase, video.Rate)}}
	x.FrameBytes = max(1, 4*video.Width*video.Height)
	if video.Format != nil {
		x.FrameBytes = max(1, video.Layout(1, 1).Size)
	}
	return x
}

// Reach lists the frames up to an index, and reports whether there is such a frame.
func (x *Index) Reach(ctx context.Context, frame int64) (bool, error) {
	for frame >= int64(x.Frames.Len()) && !x.Complete {
		if err := x.extend(ctx); err != nil {
			return false, err
		}
	}
	if x.Frames.Len() > x.gaps.count || !x.Complete {
		return frame < int64(x.Frames.Len()), nil
	} else if x.Decoders.Backend == backend.GPU {
		return false, codec.GPUError{Err: errors.New("the GPU decoded no frame")}
	} else if damage := x.Damage(); damage != nil {
		return false, fmt.Errorf("%w: %w", codec.ErrNoFrames, damage)
	}
	return false, codec.ErrNoFrames
}

// Damage is the first that has been met, if any.
func (x *Index) Damage() error { return cmp.Or(x.emptySample, x.damagedData()) }

func (x *Index) damagedData() error {
	_, damage := x.packets.trouble()
	return cmp.Or(x.damage, damage)
}

// begin looks at the first packets, and then takes the others from an earlier reader, the sample table or the cache if it can.
func (x *Index) begin(ctx context.Context) (err error) {
	defer func() { x.begun = err == nil }()
	t, cached := x.packets, x.Cached && x.Predict
	if t.timestampMode, err = t.findTimestampMode(ctx); err != nil {
		return err
	}
	if cached {
		if resumed, err := x.resume(ctx); resumed || err != nil {
			return err
		}
	}
	if x.Sparse {
		if err := x.listFromSampleTable(ctx); x.sparse != nil || err != nil {
			return err
		}
	}
	if cached {
		return t.restore(ctx, x.input)
	}
	return nil
}

func (x *Index) extend(ctx context.Context) error {
	if x.counting != nil {
		return x.countFrame(ctx)
	} else if !x.begun {
		return x.begin(ctx)
	}
	found, err := x.packets.reach(ctx, x.next)
	x.Complete = !found && err == nil
	if !found {
		return err
	}
	g, err := x.examine(ctx, x.next)
	if err != nil {
		return err
	} else if !g.predictable {
		return x.startCounting(g)
	} else if err := x.packets.reachTimestamps(ctx, g.end); err != nil {
		return err
	} else if err := x.consultTable(ctx, g.unseen); err != nil {
		return err
	}
	x.addGOP(g)
	return nil
}

func (x *Index) addGOP(g *gop) {
	recoveries := x.packets.recoveries(g)
	for i, number := range g.order {
		r := x.packets.infos.At(number)
		m := Frame{Timing: sample.Timing{Key: r.Key}, Packet: number, Origin: g.first, Last: number, recovery: recoveries[i]}
		if r.Picture.Leading {
			m.Origin = g.leadIn
		}
		if !r.Hidden && !r.Picture.Unseen {
			x.add(m)
		} else if !r.Hidden && x.gaps.byTable {
			x.addGap(number)
		}
	}
	x.next = g.end
}

func (x *Index) examine(ctx context.Context, first int) (*gop, error) {
	if !x.Predict {
		return &gop{}, nil
	}
	if x.gop == nil || x.gop.first != first {
		g, err := x.packets.examine(ctx, first, x.gop)
		if err != nil {
			return nil, err
		}
		x.gop = g
	}
	return x.gop, nil
}

// add gives the next frame its time.
func (x *Index) add(m Frame) {
	if x.packets.has(m.Packet) {
		for x.frameOf.Len() <= m.Packet {
			x.frameOf.Append(NoFrame)
		}
		x.frameOf.Set(m.Packet, int64(x.Frames.Len()))
	}
	stamp, duration := x.packets.timestampOf(m.Packet)
	length, _ := x.Clock.Ticks(duration)
	m.Time, m.Orientation = x.Clock.Next(stamp), x.packets.orientationOf(m.Packet)
	if x.Frames.Len() == x.gaps.count {
		x.FirstOrientation = m.Orientation
	}
	x.Frames.Append(m)
	x.End = m.Time + max(length, x.Clock.PerFrame)
}

// noteDamage is for the range that is being counted. How a decoder conceals damage depends on its threads and on what
// earlier GOPs have left in it. So later frames are trusted only if it has read the whole stream on one thread.
func (x *Index) noteDamage(err error, concealed bool) {
	if x.damage == nil {
		x.damage = codec.AtFrame(err, int64(x.Frames.Len()))
	}
	// A stream that is cut in mid-GOP begins with packets that are only refused.
	if m := x.counting; concealed || x.Frames.Len() > 0 {
		m.Doubtful = m.Origin > 0 || !x.Decoders.ConcealsRepeatably()
	}
}

func (x *Index) startCounting(g *gop) error {
	m := &countingPass{Range: Range{true, g.first, int64(x.Frames.Len())}, Origin: g.leadIn}
	var err error
	if m.Pass, err = x.Decoders.Start(x.Decoders.Threads, false, x.supplyCounting); err == nil {
		x.counting, x.next = m, m.Origin
	}
	return err
}

// supplyCounting gives packets until a GOP can be predicted again.
func (x *Index) supplyCounting(ctx context.Context) (*libav.Packet, bool, error) {
	m, load := x.counting, x.packets.load
	if found, err := x.packets.reach(ctx, x.next); !found {
		return nil, false, cmp.Or(err, io.EOF)
	}
	if x.next == m.Origin {
		load = x.LoadFirst
	} else if x.next > m.Range.firstPacket && x.packets.infos.At(x.next).Picture.Entry != bitstream.NoEntry {
		if g, err := x.examine(ctx, x.next); err != nil || g.predictable {
			return nil, false, cmp.Or(err, io.EOF)
		}
	}
	if err := x.packets.reachTimestamps(ctx, x.next); err != nil {
		return nil, false, err
	}
	packet, err := load(ctx, x.next)
	if err != nil {
		return nil, false, err
	}
	x.next++
	return packet, x.next > m.Range.firstPacket, nil
}

// countFrame decodes one more frame of the range.
func (x *Index) countFrame(ctx context.Context) error {
	m := x.counting
	f, err := m.Next(ctx)
	switch {
	case errors.Is(err, io.EOF):
		// Every reading of a truncated file scans it, so its frames can simply end with the last that is decoded.
		defer x.stopCounting()
		if t := x.packets; t.damage.first == nil || x.next < t.infos.Len() {
			return x.addGaps(ctx, math.MaxInt64, true)
		}
	case errors.Is(err, libav.ErrDamaged) && x.Decoders.Backend == backend.CPU:
		x.noteDamage(err, false)
	case err != nil:
		return err
	case m.Range.Precedes(f) || x.isGap(f.Packet):
		f.Release()
	default:
		if f.Concealed || f.MissingReference {
			x.noteDamage(libav.ErrDamaged, true)
		} else if x.packets.has(f.Packet) && x.packets.infos.At(f.Packet).Corrupt {
			x.noteDamage(codec.ErrIncompletePacket, true) // some decoders fill in what is missing without a word
		}
		if x.packets.has(f.Packet) {
			if err := x.addGaps(ctx, x.packets.infos.At(f.Packet).Shown, f.Key); err != nil {
				f.Release()
				return err
			}
		}
		if x.Frames.Len() == x.gaps.count {
			x.First.Store(new(f.Video))
		}
		x.FrameBytes = max(x.FrameBytes, f.Picture.Layout(1, 1).Size)
		x.Recent.add(int64(x.Frames.Len()), f)
		x.add(Frame{Timing: sample.Timing{Key: f.Key}, Packet: f.Packet, Origin: m.Origin, Last: x.next - 1, Range: m.Range, Doubtful: m.Doubtful})
	}
	return nil
}

// Precedes reports whether a frame was decoded only because the range's leading pictures refer to it.
func (s Range) Precedes(f libav.Frame) bool { return f.Packet >= 0 && f.Packet < s.firstPacket }

func (x *Index) stopCounting() {
	if x.counting != nil {
		x.counting.Close()
		x.counting = nil
	}
}

// Close closes the decoders and the demuxers.
func (x *Index) Close() {
	if x.Predict {
		x.share()
	}
	x.stopCounting()
	x.Recent.Forget(int64(x.Frames.Len()))
	x.Decoders.Close()
	if x.sparse != nil {
		x.sparse.first.Free()
	} else if x.Predict {
		x.packets.save(x.input)
	}
	x.packets.close()
}

// Timeline shows an index to a sampler. An error looks like the end of the video to the sampler, and is kept in Err.
type Timeline struct {
	ctx   context.Context
	index *Index
	Err   error
}

// Timeline returns a view of the index that extends it as far as the sampler looks.
func (x *Index) Timeline(ctx context.Context) *Timeline { return &Timeline{ctx: ctx, index: x} }

// At implements sample.Timeline.
func (t *Timeline) At(frame int64) (m sample.Timing, found bool) {
	if t.Err == nil {
		found, t.Err = t.index.Reach(t.ctx, frame)
	}
	if !found {
		return m, false
	}
	return t.index.Frame(frame).Timing, true
}

// Known implements sample.Timeline.
func (t *Timeline) Known() int64 { return int64(t.index.Frames.Len()) }

// End implements sample.Timeline.
func (t *Timeline) End() int64 { return t.index.End }

// TicksPerSecond implements sample.Timeline.
func (t *Timeline) TicksPerSecond() int64 { return t.index.Clock.PerSecond }
