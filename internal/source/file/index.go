package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync/atomic"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/codec"
	"github.com/framepipe/framepipe/internal/codec/bitstream"
	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/sample"
	"github.com/framepipe/framepipe/internal/source/demux"
)

// frameInfo is a frame, and what it takes to decode it.
type frameInfo struct {
	sample.Timing
	// packet is the one that the frame comes with. A decoder gives the frame once
	// it has had those from origin to last, and has been drained.
	packet, origin, last int
	// decodedRange is nil if the frame was predicted.
	decodedRange *decodedRange
	// turn is the orientation that the bitstream gives it.
	turn frame.Orientation
	// doubtful is as in measurement.
	doubtful bool
}

// decodedRange is a part of the stream whose frames were found by decoding it.
type decodedRange struct {
	// firstPacket is the first whose frame belongs to the stretch. Decoding starts
	// earlier where its leading pictures need that.
	firstPacket int
	firstFrame  int64
}

// index lists the frames that a full decode gives, as far as it has been asked.
// It predicts them from the packets where it can, and decodes the rest.
type index struct {
	packets  *packetTable
	decoders *codec.Decoders
	// predicts is false if the whole stream is one stretch.
	predicts bool

	clock  demux.Clock
	frames []frameInfo
	// end is when the last frame so far leaves the screen.
	end      int64
	complete bool
	// next is the first packet that is not accounted for, and group the last examined.
	next int
	gop  *gop

	// counting is the stretch that is being decoded, and recent its last frames.
	counting *countingPass
	recent   recentFrames
	// first is set if frame 0 was found by decoding it. Frames are predicted only for as long
	// as their size and aspect stay those of frame 0.
	first atomic.Pointer[frame.Video]
	// firstTurn is frame 0's, and is set before any frame leaves.
	firstTurn frame.Orientation
	// largest is the bytes of the largest frame known.
	largest int
	damage  error
}

type countingPass struct {
	*codec.Pass
	decodedRange *decodedRange
	origin       int
	// doubtful is set from the first damage that another decoder might conceal otherwise.
	doubtful bool
}

func newIndex(t *packetTable, d *codec.Decoders, predicts bool) *index {
	video := t.stream.Video
	x := &index{packets: t, decoders: d, predicts: predicts && t.inspector != nil, clock: demux.NewClock(t.stream.TimeBase, video.Rate)}
	// The header's claim only saves growing the lists, so it is not believed far.
	const maxClaimed = 1 << 16
	claimed := min(max(0, t.stream.Duration)/max(1, video.Rate.Period()), maxClaimed) + 1
	x.frames, t.infos = make([]frameInfo, 0, claimed), slices.Grow(t.infos, int(claimed))
	if x.largest = max(1, 4*video.Width*video.Height); video.Format != nil {
		x.largest = max(1, video.Layout(1, 1).Size)
	}
	return x
}

// reach finds frames up to an index, and reports whether there is such a one.
func (x *index) reach(ctx context.Context, frame int64) (bool, error) {
	for frame >= int64(len(x.frames)) && !x.complete {
		if err := x.extend(ctx); err != nil {
			return false, err
		}
	}
	if len(x.frames) > 0 {
		return frame < int64(len(x.frames)), nil
	} else if x.decoders.Backend == backend.GPU {
		return false, codec.GPUError{Err: errors.New("the GPU decoded no frame")}
	} else if damage := x.firstDamage(); damage != nil {
		return false, fmt.Errorf("%w: %w", codec.ErrNoFrames, damage)
	}
	return false, codec.ErrNoFrames
}

func (x *index) firstDamage() error { return cmp.Or(x.damage, x.packets.damage.first) }

func (x *index) extend(ctx context.Context) (err error) {
	if x.counting != nil {
		return x.countFrame(ctx)
	} else if x.packets.timestampMode == timestampsUnknown {
		x.packets.timestampMode, err = x.packets.findTimestampMode(ctx)
		return err
	}
	found, err := x.packets.reach(ctx, x.next)
	if x.complete = !found && err == nil; !found {
		return err
	}
	g, err := x.examine(ctx, x.next)
	if err != nil {
		return err
	} else if !g.predictable && x.packets.sparseRead != nil {
		return errSampleTable
	} else if !g.predictable {
		return x.startCounting(g)
	} else if err := x.packets.reachTimestamps(ctx, g.end); err != nil {
		return err
	}
	for _, number := range g.order {
		r := &x.packets.infos[number]
		m := frameInfo{Timing: sample.Timing{Key: r.Key}, packet: number, origin: g.first, last: number}
		if r.picture.Leading {
			m.origin = g.leadIn
		}
		if !r.Hidden && !r.picture.Unseen {
			x.add(m)
		}
	}
	x.next = g.end
	return nil
}

func (x *index) examine(ctx context.Context, first int) (*gop, error) {
	if !x.predicts {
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
func (x *index) add(m frameInfo) {
	if m.packet >= 0 && m.packet < len(x.packets.infos) {
		x.packets.infos[m.packet].frame = int32(len(x.frames))
	}
	stamp, duration := x.packets.timestampOf(m.packet)
	length, _ := x.clock.Ticks(duration)
	m.Time, m.turn = x.clock.Next(stamp), x.packets.orientationOf(m.packet)
	if len(x.frames) == 0 {
		x.firstTurn = m.turn
	}
	x.frames, x.end = append(x.frames, m), m.Time+max(length, x.clock.PerFrame)
}

// noteDamage is for the stretch that is being measured. What a decoder conceals depends on its threads and on what
// earlier GOPs have left in it, so only one that has read the whole stream on one thread is believed from here on.
func (x *index) noteDamage(err error, concealed bool) {
	if x.damage == nil {
		x.damage = codec.AtFrame(err, int64(len(x.frames)))
	}
	// A stream that is cut in mid-GOP begins with packets that are only refused.
	if m := x.counting; concealed || len(x.frames) > 0 {
		m.doubtful = m.origin > 0 || !x.decoders.ConcealsRepeatably()
	}
}

func (x *index) startCounting(g *gop) error {
	m := &countingPass{decodedRange: &decodedRange{g.first, int64(len(x.frames))}, origin: g.leadIn}
	var err error
	if m.Pass, err = x.decoders.Start(x.decoders.Threads, false, x.supplyCounting); err == nil {
		x.counting, x.next = m, m.origin
	}
	return err
}

// supplyCounting gives packets until a group can be predicted again.
func (x *index) supplyCounting(ctx context.Context) (*libav.Packet, bool, error) {
	m, load := x.counting, x.packets.load
	if found, err := x.packets.reach(ctx, x.next); !found {
		return nil, false, cmp.Or(err, io.EOF)
	}
	if x.next == m.origin {
		load = x.packets.loadFirst
	} else if x.next > m.decodedRange.firstPacket && x.packets.infos[x.next].picture.Entry != bitstream.NoEntry {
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
	return packet, x.next > m.decodedRange.firstPacket, nil
}

// countFrame takes one step through the stretch.
func (x *index) countFrame(ctx context.Context) error {
	m := x.counting
	f, err := m.Next(ctx)
	switch {
	case errors.Is(err, io.EOF):
		x.stopCounting()
	case errors.Is(err, libav.ErrDamaged) && x.decoders.Backend == backend.CPU:
		x.noteDamage(err, false)
	case err != nil:
		return err
	case m.decodedRange.precedes(f):
		f.Release()
	default:
		if f.Concealed || f.Unfounded {
			x.noteDamage(libav.ErrDamaged, true)
		} else if f.Packet >= 0 && f.Packet < len(x.packets.infos) && x.packets.infos[f.Packet].Corrupt {
			x.noteDamage(codec.ErrIncompletePacket, true) // some decoders fill in what is missing without a word
		}
		if len(x.frames) == 0 {
			x.first.Store(&f.Video)
		}
		x.largest = max(x.largest, f.Picture.Layout(1, 1).Size)
		x.recent.add(int64(len(x.frames)), f)
		x.add(frameInfo{Timing: sample.Timing{Key: f.Key}, packet: f.Packet, origin: m.origin, last: x.next - 1, decodedRange: m.decodedRange, doubtful: m.doubtful})
	}
	return nil
}

// precedes reports whether a frame was decoded only to lead in to the stretch.
func (s *decodedRange) precedes(f libav.Frame) bool { return f.Packet >= 0 && f.Packet < s.firstPacket }

func (x *index) stopCounting() {
	if x.counting != nil {
		x.counting.Close()
		x.counting = nil
	}
}

func (x *index) close() {
	x.stopCounting()
	x.recent.forget(int64(len(x.frames)))
	x.decoders.Close()
	x.packets.close()
}

// timeline shows an index to a sampler, for which an error looks like the end.
type timeline struct {
	ctx   context.Context
	index *index
	err   error
}

func (t *timeline) At(frame int64) (m sample.Timing, found bool) {
	if t.err == nil {
		found, t.err = t.index.reach(t.ctx, frame)
	}
	if !found {
		return m, false
	}
	return t.index.frames[frame].Timing, true
}

func (t *timeline) End() int64 { return t.index.end }

func (t *timeline) TicksPerSecond() int64 { return t.index.clock.PerSecond }
