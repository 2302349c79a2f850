package index

import (
	"context"
	"slices"

	"github.com/framepipe/framepipe/internal/codec"
	"github.com/framepipe/framepipe/internal/codec/libav"
)

// timestampMode says where a frame's timestamp is to be found.
type timestampMode int

const (
	timestampsUnknown timestampMode = iota
	// timestampsOwn is the usual case, where a frame has its packet's timestamp.
	timestampsOwn
	// timestampsInStoredOrder is for files whose timestamps rise in decoding order, although the frames are shown in another.
	// The n-th frame then has the n-th timestamp.
	timestampsInStoredOrder
	// timestampsFromDTS is timestampsInStoredOrder for the times of decoding, which run ahead of display
	// by the decoder's delay.
	timestampsFromDTS
)

// timestampLookahead is how many packets are looked at to tell, and covers any delay.
const timestampLookahead = 32

// findTimestampMode looks for two kinds of file with wrong timestamps: H.264 or HEVC in AVI, and a raw stream of either
// that was copied into a container.
func (t *packetTable) findTimestampMode(ctx context.Context) (timestampMode, error) {
	if !codec.ReordersFreely(t.stream) {
		return timestampsOwn, nil
	} else if codec.HasOnlyDTS(t.stream) {
		t.nextStamp = t.stream.Delay
		return timestampsFromDTS, nil
	}
	count := 0
	for previous := libav.NoTimestamp; count < timestampLookahead && t.stream.Delay > 0; count++ {
		found, err := t.reach(ctx, count)
		if err != nil {
			return timestampsUnknown, err
		} else if !found {
			break
		} else if t.infos.At(count).Shown <= previous {
			return timestampsOwn, nil
		}
		previous = t.infos.At(count).Shown
	}
	orders, err := t.firstOrders(ctx, count)
	if err != nil {
		return timestampsUnknown, err
	} else if slices.IsSorted(orders) {
		return timestampsOwn, nil
	}
	return timestampsInStoredOrder, nil
}

// firstOrders returns the order of display of the first packets, as far as it can be
// read. Each key frame raises it, since it may start anew there.
func (t *packetTable) firstOrders(ctx context.Context, count int) (orders []int64, err error) {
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
		packet.Free()
		if !known {
			break
		} else if packet.Key || order == 0 {
			keys++
		}
		orders = append(orders, keys<<32+order)
	}
	return orders, nil
}

// reachTimestamps scans as far as timestampOf can look for the frames of the packets before end.
func (t *packetTable) reachTimestamps(ctx context.Context, end int) (err error) {
	if t.timestampMode == timestampsFromDTS {
		_, err = t.reach(ctx, end+t.stream.Delay)
	}
	return err
}

// timestampOf returns the timestamp and the duration of the next frame, which came with that packet.
func (t *packetTable) timestampOf(packet int) (libav.Timestamp, int64) {
	if t.timestampMode != timestampsOwn {
		for t.nextStamp < t.infos.Len() && t.infos.At(t.nextStamp).Hidden {
			t.nextStamp++
		}
		packet, t.nextStamp = t.nextStamp, t.nextStamp+1
	}
	if !t.has(packet) { // a decoder may make up a frame
		return libav.NoTimestamp, 0
	}
	r := t.infos.At(packet)
	if t.timestampMode == timestampsFromDTS {
		return r.Decoded, r.Duration
	}
	return r.Shown, r.Duration
}
