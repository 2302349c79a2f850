package index

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/framepipe/framepipe/internal/codec/bitstream"
	"github.com/framepipe/framepipe/internal/codec/libav"
)

// gop is the packets from one entry point, where decoding can begin, up to the next.
type gop struct {
	first int
	// regular is set if every packet is one frame, in an order that is beyond doubt. Only then are the other fields filled in.
	regular bool
	end     int
	// order lists the packets as their frames are shown.
	order []int
	// predictable is set if the frames can be told without decoding.
	predictable bool
	// leadIn is where decoding must start for the leading pictures to be right.
	leadIn int
	// unseen is the first packet that the container shows and that gives no frame, or else noPacket.
	unseen int
}

const noPacket = math.MaxInt

// Unpredictable is the error that makes a reader decode a stream from its start.
type Unpredictable struct{ Cause error }

func (u Unpredictable) Error() string { return u.Cause.Error() }
func (u Unpredictable) Unwrap() error { return u.Cause }

var (
	errDisorder = errors.New("the frames are further out of order than the decoder expects")
	errSpliced  = errors.New("the video was cut and joined")
)

// examine reads the GOP that starts at a packet. previous is the one before it, if any.
func (t *packetTable) examine(ctx context.Context, first int, previous *gop) (*gop, error) {
	g := &gop{first: first, leadIn: first, unseen: noPacket}
	entry := t.infos.At(first).Picture.Entry
	if t.infos.At(first).Picture.Spliced {
		return nil, Unpredictable{Cause: errSpliced}
	}
	follows := entry == bitstream.Open && previous != nil && previous.regular
	if follows {
		g.leadIn = previous.first
	}
	var leading bool
	for g.end = first; ; g.end++ {
		found, err := t.reach(ctx, g.end)
		if err != nil {
			return nil, err
		} else if cause, _ := t.trouble(); cause != nil {
			return nil, Unpredictable{Cause: cause}
		} else if !found || g.end > first && t.infos.At(g.end).Picture.Entry != bitstream.NoEntry {
			break
		} else if entry == bitstream.NoEntry || t.infos.At(g.end).Picture.Irregular || t.maxGOP > 0 && g.end-first >= t.maxGOP {
			return g, nil
		}
		r := t.infos.At(g.end)
		leading = leading || r.Picture.Leading
		if r.Picture.Unseen && !r.Hidden {
			g.unseen = min(g.unseen, g.end)
		}
	}
	g.order = t.displayOrder(first, g.end)
	// The order of a packet that was not read is its timestamp, which cannot be compared with a picture order count.
	alike := follows && t.infos.At(first).Unread == t.infos.At(previous.first).Unread
	if g.order == nil || alike && t.orderOf(g.order[0]) <= t.orderOf(previous.order[len(previous.order)-1]) {
		return nil, Unpredictable{Cause: errDisorder}
	}
	g.regular = t.timestampsAgree(g.order) && (entry == bitstream.Open || !leading)
	g.predictable = g.regular && (entry == bitstream.Closed || follows || previous == nil && !leading)
	return g, nil
}

// recoveries returns, for each frame of a GOP as they are shown, how many packets into it the frame's decoding can
// start. None starts later than a frame that is shown after it, or a reading would go back and forth.
func (t *packetTable) recoveries(g *gop) []int {
	starts, latest := make([]int, len(g.order)), g.end
	for i, number := range slices.Backward(g.order) {
		span := int(t.infos.At(number).Picture.Span)
		if span == 0 || span == bitstream.MaxSpan {
			break
		}
		latest = min(latest, number+1-span)
		starts[i] = latest - g.first
	}
	return starts
}

func (t *packetTable) orderOf(number int) int64 { return t.infos.At(number).Picture.Order }

// displayOrder sorts packets as libavcodec does, through a buffer of a few frames.
// It returns nil if that is not enough, where libavcodec would drop some.
func (t *packetTable) displayOrder(first, end int) []int {
	byOrder := func(a, b int) int { return cmp.Compare(t.orderOf(a), t.orderOf(b)) }
	order := make([]int, 0, end-first)
	for number := first; number < end; number++ {
		at, repeated := slices.BinarySearchFunc(order, number, byOrder)
		if repeated || len(order)-at > t.stream.Delay {
			return nil
		}
		order = slices.Insert(order, at, number)
	}
	return order
}

// timestampsAgree checks the bitstream's order against the container's, where
// frames can be reordered at all.
func (t *packetTable) timestampsAgree(order []int) bool {
	previous := libav.NoTimestamp
	for _, number := range order {
		if stamp := t.infos.At(number).Shown; stamp != libav.NoTimestamp && t.stream.Delay > 0 && t.timestampMode == timestampsOwn {
			if stamp < previous {
				return false
			}
			previous = stamp
		}
	}
	return true
}
