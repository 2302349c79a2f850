package decode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync/atomic"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/codec/bitstream"
	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/sample"
)

// moment is a frame, and what it takes to decode it.
type moment struct {
	sample.Moment
	// packet is the one that the frame comes with. A decoder gives the frame once
	// it has had those from origin to last, and has been drained.
	packet, origin, last int
	// stretch is nil if the frame was predicted.
	stretch *stretch
	// turn is the orientation that the bitstream gives it.
	turn frame.Orientation
	// doubtful is as in measurement.
	doubtful bool
}

// stretch is a part of the stream whose frames were found by decoding it.
type stretch struct {
	// firstPacket is the first whose frame belongs to the stretch. Decoding starts
	// earlier where its leading pictures need that.
	firstPacket int
	firstFrame  int64
}

// index lists the frames that a full decode gives, as far as it has been asked.
// It predicts them from the packets where it can, and decodes the rest.
type index struct {
	tape     *tape
	decoders *decoders
	// predicts is false if the whole stream is one stretch.
	predicts bool

	clock   clock
	moments []moment
	// end is when the last frame so far leaves the screen.
	end      int64
	complete bool
	// next is the first packet that is not accounted for, and group the last examined.
	next  int
	group *group

	// measuring is the stretch that is being decoded, and recent its last frames.
	measuring *measurement
	recent    recentFrames
	// first is set if frame 0 was found by decoding it. Frames are predicted only for as long
	// as their size and aspect stay those of frame 0.
	first atomic.Pointer[frame.Video]
	// firstTurn is frame 0's, and is set before any frame leaves.
	firstTurn frame.Orientation
	// largest is the bytes of the largest frame known.
	largest int
	damage  error
}

type measurement struct {
	*pass
	stretch *stretch
	origin  int
	// doubtful is set from the first damage that another decoder might conceal otherwise.
	doubtful bool
}

func newIndex(t *tape, d *decoders, predicts bool) *index {
	video := t.stream.Video
	x := &index{tape: t, decoders: d, predicts: predicts && t.inspector != nil, clock: newClock(t.stream.TimeBase, video.Rate)}
	// The header's claim only saves growing the lists, so it is not believed far.
	const maxClaimed = 1 << 16
	claimed := min(max(0, t.stream.Duration)/max(1, video.Rate.Period()), maxClaimed) + 1
	x.moments, t.records = make([]moment, 0, claimed), slices.Grow(t.records, int(claimed))
	if x.largest = max(1, 4*video.Width*video.Height); video.Format != nil {
		x.largest = max(1, video.Layout(1, 1).Size)
	}
	return x
}

// reach finds frames up to an index, and reports whether there is such a one.
func (x *index) reach(ctx context.Context, frame int64) (bool, error) {
	for frame >= int64(len(x.moments)) && !x.complete {
		if err := x.extend(ctx); err != nil {
			return false, err
		}
	}
	if len(x.moments) > 0 {
		return frame < int64(len(x.moments)), nil
	} else if x.decoders.backend == backend.GPU {
		return false, gpuFault{errors.New("the GPU decoded no frame")}
	} else if damage := x.firstDamage(); damage != nil {
		return false, fmt.Errorf("%w: %w", errNoFrames, damage)
	}
	return false, errNoFrames
}

var errNoFrames = errors.New("no frame can be decoded")

func (x *index) firstDamage() error { return cmp.Or(x.damage, x.tape.damage.first) }

func (x *index) extend(ctx context.Context) (err error) {
	if x.measuring != nil {
		return x.measure(ctx)
	} else if x.tape.stamping == stampingUnknown {
		x.tape.stamping, err = x.tape.findStamping(ctx)
		return err
	}
	found, err := x.tape.reach(ctx, x.next)
	if x.complete = !found && err == nil; !found {
		return err
	}
	g, err := x.examine(ctx, x.next)
	if err != nil {
		return err
	} else if !g.predictable && x.tape.excerpt != nil {
		return errTable
	} else if !g.predictable {
		return x.startMeasuring(g)
	} else if err := x.tape.reachStamps(ctx, g.end); err != nil {
		return err
	}
	for _, number := range g.order {
		r := &x.tape.records[number]
		m := moment{Moment: sample.Moment{Key: r.Key}, packet: number, origin: g.first, last: number}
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

func (x *index) examine(ctx context.Context, first int) (*group, error) {
	if !x.predicts {
		return &group{}, nil
	}
	if x.group == nil || x.group.first != first {
		g, err := x.tape.examine(ctx, first, x.group)
		if err != nil {
			return nil, err
		}
		x.group = g
	}
	return x.group, nil
}

// add gives the next frame its time.
func (x *index) add(m moment) {
	if m.packet >= 0 && m.packet < len(x.tape.records) {
		x.tape.records[m.packet].frame = int32(len(x.moments))
	}
	stamp, duration := x.tape.stampOf(m.packet)
	length, _ := x.clock.ticks(duration)
	m.Time, m.turn = x.clock.next(stamp), x.tape.orientationOf(m.packet)
	if len(x.moments) == 0 {
		x.firstTurn = m.turn
	}
	x.moments, x.end = append(x.moments, m), m.Time+max(length, x.clock.perFrame)
}

// noteDamage is for the stretch that is being measured. What a decoder conceals depends on its threads and on what
// earlier GOPs have left in it, so only one that has read the whole stream on one thread is believed from here on.
func (x *index) noteDamage(err error, concealed bool) {
	if x.damage == nil {
		x.damage = atFrame(err, int64(len(x.moments)))
	}
	// A stream that is cut in mid-GOP begins with packets that are only refused.
	if m := x.measuring; concealed || len(x.moments) > 0 {
		m.doubtful = m.origin > 0 || !x.decoders.concealsAlike()
	}
}

func (x *index) startMeasuring(g *group) error {
	m := &measurement{stretch: &stretch{g.first, int64(len(x.moments))}, origin: g.leadIn}
	var err error
	if m.pass, err = x.decoders.start(x.decoders.threads, false, x.supplyStretch); err == nil {
		x.measuring, x.next = m, m.origin
	}
	return err
}

// supplyStretch gives packets until a group can be predicted again.
func (x *index) supplyStretch(ctx context.Context) (*libav.Packet, bool, error) {
	m, load := x.measuring, x.tape.load
	if found, err := x.tape.reach(ctx, x.next); !found {
		return nil, false, cmp.Or(err, io.EOF)
	}
	if x.next == m.origin {
		load = x.tape.loadFirst
	} else if x.next > m.stretch.firstPacket && x.tape.records[x.next].picture.Entry != bitstream.NoEntry {
		if g, err := x.examine(ctx, x.next); err != nil || g.predictable {
			return nil, false, cmp.Or(err, io.EOF)
		}
	}
	if err := x.tape.reachStamps(ctx, x.next); err != nil {
		return nil, false, err
	}
	packet, err := load(ctx, x.next)
	if err != nil {
		return nil, false, err
	}
	x.next++
	return packet, x.next > m.stretch.firstPacket, nil
}

// measure takes one step through the stretch.
func (x *index) measure(ctx context.Context) error {
	m := x.measuring
	f, err := m.next(ctx)
	switch {
	case errors.Is(err, io.EOF):
		x.stopMeasuring()
	case errors.Is(err, libav.ErrDamaged) && x.decoders.backend == backend.CPU:
		x.noteDamage(err, false)
	case err != nil:
		return err
	case m.stretch.precedes(f):
		release(f)
	default:
		if f.Concealed || f.Unfounded {
			x.noteDamage(libav.ErrDamaged, true)
		} else if f.Packet >= 0 && f.Packet < len(x.tape.records) && x.tape.records[f.Packet].Corrupt {
			x.noteDamage(errIncomplete, true) // some decoders fill in what is missing without a word
		}
		if len(x.moments) == 0 {
			x.first.Store(&f.Video)
		}
		x.largest = max(x.largest, f.Picture.Layout(1, 1).Size)
		x.recent.add(int64(len(x.moments)), f)
		x.add(moment{Moment: sample.Moment{Key: f.Key}, packet: f.Packet, origin: m.origin, last: x.next - 1, stretch: m.stretch, doubtful: m.doubtful})
	}
	return nil
}

// precedes reports whether a frame was decoded only to lead in to the stretch.
func (s *stretch) precedes(f libav.Frame) bool { return f.Packet >= 0 && f.Packet < s.firstPacket }

func (x *index) stopMeasuring() {
	if x.measuring != nil {
		x.measuring.decoder.Close()
		x.measuring = nil
	}
}

func (x *index) close() {
	x.stopMeasuring()
	x.recent.forget(int64(len(x.moments)))
	x.decoders.close()
	x.tape.close()
}

// timeline shows an index to a sampler, for which an error looks like the end.
type timeline struct {
	ctx   context.Context
	index *index
	err   error
}

func (t *timeline) At(frame int64) (m sample.Moment, found bool) {
	if t.err == nil {
		found, t.err = t.index.reach(t.ctx, frame)
	}
	if !found {
		return m, false
	}
	return t.index.moments[frame].Moment, true
}

func (t *timeline) End() int64 { return t.index.end }

func (t *timeline) TicksPerSecond() int64 { return t.index.clock.perSecond }
