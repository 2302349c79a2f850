package bitstream

import "math"

// Earlier is a set of the packets before some packet. Bit 0 is the one just before it,
// and the sign bit stands for the 64th and all that are further back.
type Earlier int64

// AllEarlier holds every packet.
const AllEarlier Earlier = -1

// Back returns whether the set holds the nearest packet, and the set as seen from that one.
func (e Earlier) Back() (holds bool, rest Earlier) { return e&1 != 0, e >> 1 }

// only returns the least set that holds the packet so many places back.
func only(distance int) Earlier {
	if distance >= 64 {
		return math.MinInt64
	}
	return 1 << (distance - 1)
}

// reference is a picture in a decoder's buffer.
type reference struct {
	// packet is its number among those inspected.
	packet int
	order  int64
	// frameNum is H.264's, and so is origin, the packet at which its Span begins.
	frameNum uint32
	origin   int
}

// maxReferences is the most frames that H.264 or HEVC keeps for reference.
const maxReferences = 16

// settingsByID holds what is read of the picture parameter sets. The zero value stands for a doubt.
type settingsByID[T comparable] map[uint32]T

// keep distrusts a set that changes once the stream has settled: a decoder that finds fault
// with the rest of the new one goes on with the old.
func (known settingsByID[T]) keep(id uint32, settings T, settled bool) {
	if old, found := known[id]; found && settled && old != settings {
		var doubt T
		settings = doubt
	}
	if id < 1<<8 {
		known[id] = settings
	}
}
