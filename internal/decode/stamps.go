package decode

import (
	"context"
	"slices"

	"github.com/framepipe/framepipe/internal/codec/libav"
)

// stamping says where a frame's timestamp is to be found.
type stamping int

const (
	stampingUnknown stamping = iota
	// stampsOwn is the rule: a frame has its packet's.
	stampsOwn
	// stampsInTurn is for files whose stamps count the packets off as they are stored,
	// though the frames are shown in another order. The n-th frame has the n-th stamp.
	stampsInTurn
	// stampsDelayed is stampsInTurn for the times of decoding, which run ahead of display
	// by the decoder's delay.
	stampsDelayed
)

// stampLookahead is how many packets are looked at to tell, and covers any delay.
const stampLookahead = 32

// mayMisstamp reports whether the codec's frames can be in any order.
func mayMisstamp(stream *libav.Stream) bool { return stream.Codec == "h264" || stream.Codec == "hevc" }

// findStamping knows two such kinds of file: H.264 or HEVC in AVI, which has no
// other times, and a raw stream of them that was put in a container as it was.
func (t *tape) findStamping(ctx context.Context) (stamping, error) {
	if !mayMisstamp(t.stream) {
		return stampsOwn, nil
	} else if t.stream.Container == "avi" {
		t.turn = t.stream.Delay
		return stampsDelayed, nil
	}
	count := 0
	for previous := libav.NoTimestamp; count < stampLookahead && t.stream.Delay > 0; count++ {
		found, err := t.reach(ctx, count)
		if err != nil {
			return stampingUnknown, err
		} else if !found {
			break
		} else if t.records[count].Shown <= previous {
			return stampsOwn, nil
		}
		previous = t.records[count].Shown
	}
	orders, err := t.firstOrders(ctx, count)
	if err != nil {
		return stampingUnknown, err
	} else if slices.IsSorted(orders) {
		return stampsOwn, nil
	}
	return stampsInTurn, nil
}

// firstOrders returns the order of display of the first packets, as far as it can be
// read. Each key frame raises it, since it may start anew there.
func (t *tape) firstOrders(ctx context.Context, count int) (orders []int64, err error) {
	parser := t.stream.NewParser()
	if parser == nil {
		return nil, nil
	}
	defer parser.Close()
	var keys int64
	for number := range count {
		packet, err := t.load(ctx, number)
		if err != nil {
			return nil, err
		}
		order, known := parser.Order(packet)
		if packet.Free(); !known {
			break
		} else if packet.Key || order == 0 {
			keys++
		}
		orders = append(orders, keys<<32+order)
	}
	return orders, nil
}

// reachStamps scans as far as stampOf can look for the frames of the packets before end.
func (t *tape) reachStamps(ctx context.Context, end int) (err error) {
	if t.stamping == stampsDelayed {
		_, err = t.reach(ctx, end+t.stream.Delay)
	}
	return err
}

// stampOf returns the timestamp and the duration of the next frame, which came with that packet.
func (t *tape) stampOf(packet int) (libav.Timestamp, int64) {
	if t.stamping != stampsOwn {
		for t.turn < len(t.records) && t.records[t.turn].Hidden {
			t.turn++
		}
		packet, t.turn = t.turn, t.turn+1
	}
	if packet < 0 || packet >= len(t.records) { // a decoder may make up a frame
		return libav.NoTimestamp, 0
	}
	r := &t.records[packet]
	if t.stamping == stampsDelayed {
		return r.Decoded, r.Duration
	}
	return r.Shown, r.Duration
}
