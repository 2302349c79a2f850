package file

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/framepipe/framepipe/internal/codec/bitstream"
	"github.com/framepipe/framepipe/internal/codec/libav"
)

// gop is the packets from one entry up to the next: a GOP.
type gop struct {
	first int
	// regular is set if every packet is one frame, in an order that is beyond doubt.
	// The rest is then filled in.
	regular bool
	end     int
	// order lists the packets as their frames are shown.
	order []int
	// predictable is set if the frames can be told without decoding.
	predictable bool
	// leadIn is where decoding must start for the leading pictures to be right.
	leadIn int
}

// unpredictable says why a stream has to be decoded from its start.
type unpredictable struct{ error }

func (u unpredictable) Unwrap() error { return u.error }

var errDisorder = errors.New("the frames are further out of order than the decoder expects")

// examine reads the group that starts at a packet, which follows previous, if any.
func (t *packetTable) examine(ctx context.Context, first int, previous *gop) (*gop, error) {
	g := &gop{first: first, leadIn: first}
	entry := t.infos[first].picture.Entry
	follows := entry == bitstream.Open && previous != nil && previous.regular
	if follows {
		g.leadIn = previous.first
	}
	var leading bool
	for g.end = first; ; g.end++ {
		found, err := t.reach(ctx, g.end)
		if err != nil {
			return nil, err
		} else if t.unpredictable != nil {
			return nil, unpredictable{t.unpredictable}
		} else if !found || g.end > first && t.infos[g.end].picture.Entry != bitstream.NoEntry {
			break
		} else if entry == bitstream.NoEntry || t.infos[g.end].picture.Irregular || t.longest > 0 && g.end-first >= t.longest {
			return g, nil
		}
		leading = leading || t.infos[g.end].picture.Leading
	}
	g.order = t.displayOrder(first, g.end)
	// An unread packet's order is its time, which cannot be compared with a count.
	alike := follows && t.infos[first].unread == t.infos[previous.first].unread
	if g.order == nil || alike && t.orderOf(g.order[0]) <= t.orderOf(previous.order[len(previous.order)-1]) {
		return nil, unpredictable{errDisorder}
	}
	g.regular = t.timestampsAgree(g.order) && (entry == bitstream.Open || !leading)
	g.predictable = g.regular && (entry == bitstream.Closed || follows || previous == nil && !leading)
	return g, nil
}

func (t *packetTable) orderOf(number int) int64 { return t.infos[number].picture.Order }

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
		if stamp := t.infos[number].Shown; stamp != libav.NoTimestamp && t.stream.Delay > 0 && t.timestampMode == timestampsOwn {
			if stamp < previous {
				return false
			}
			previous = stamp
		}
	}
	return true
}
