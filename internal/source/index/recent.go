package index

import (
	"slices"

	"github.com/framepipe/framepipe/internal/codec"
	"github.com/framepipe/framepipe/internal/codec/libav"
)

// minRecentFrames serves the samplers that look one frame past the one that they take.
const minRecentFrames = 2

// RecentFrames keeps the last frames that were decoded to find them, so that a
// sampler that takes one need not have it decoded again.
type RecentFrames struct {
	first  int64
	frames []libav.Frame
	bytes  int
}

// add takes ownership of a frame.
func (r *RecentFrames) add(index int64, f libav.Frame) {
	if end := r.first + int64(len(r.frames)); index != end {
		r.Forget(end)
		r.first = index
	}
	r.frames, r.bytes = append(r.frames, f), r.bytes+f.Picture.Layout(1, 1).Size
	for r.bytes > Budget.RecentFrames && len(r.frames) > minRecentFrames {
		r.Forget(r.first + 1)
	}
}

// Get returns a new reference to a frame.
func (r *RecentFrames) Get(index int64) (f libav.Frame, found bool) {
	if index < r.first || index >= r.first+int64(len(r.frames)) {
		return f, false
	}
	f = r.frames[index-r.first]
	f.Picture.Retain()
	return f, true
}

// Forget releases the frames before an index.
func (r *RecentFrames) Forget(before int64) {
	count := min(max(before-r.first, 0), int64(len(r.frames)))
	for _, f := range r.frames[:count] {
		r.bytes -= f.Picture.Layout(1, 1).Size
		f.Picture.Release()
	}
	r.first, r.frames = r.first+count, slices.Delete(r.frames, 0, int(count))
}

// recentPackets keeps the last packets that were read, so that most need not be read again to be decoded.
type recentPackets struct {
	packets map[int]*libav.Packet
	// order has their numbers, oldest first.
	order []int
	// The least number of them is kept even if their bytes are over the budget.
	bytes, budget, least int
}

// add takes ownership of a packet that is not held yet.
func (r *recentPackets) add(number int, packet *libav.Packet) {
	if r.packets == nil {
		r.packets = map[int]*libav.Packet{}
	}
	r.packets[number], r.order, r.bytes = packet, append(r.order, number), r.bytes+recentCost(packet)
	for r.bytes > r.budget && len(r.order) > r.least {
		oldest := r.packets[r.order[0]]
		delete(r.packets, r.order[0])
		r.order, r.bytes = r.order[1:], r.bytes-recentCost(oldest)
		oldest.Free()
	}
}

// recentCost keeps tiny packets from filling the budget. Their overhead would be most of it, and they are quickly read again.
func recentCost(packet *libav.Packet) int { return max(codec.PacketCost(packet), 4<<10) }

func (r *recentPackets) free() {
	for _, packet := range r.packets {
		packet.Free()
	}
}
