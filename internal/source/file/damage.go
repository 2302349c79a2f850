package file

import (
	"cmp"

	"github.com/framepipe/framepipe/internal/codec"
	"github.com/framepipe/framepipe/internal/codec/libav"
)

// readDamage judges what the demuxer reports.
type readDamage struct {
	first error

	// hasSeams is set for transport streams. Where two were joined, a packet just
	// before a key frame is marked corrupt, and is not.
	hasSeams bool
	// suspect, if not nil, counts unless a key frame comes by packet keyDueBy.
	suspect  error
	keyDueBy int
}

// weigh takes a packet, or nil at the end, and the damage that came with it. It
// reports whether there is any doubt of the packet.
func (d *readDamage) weigh(number int, packet *libav.Packet, damage error) (doubtful bool) {
	const seamPackets = 3
	doubtful = damage != nil || packet != nil && packet.Corrupt
	switch {
	case !doubtful:
	case damage != nil || !d.hasSeams:
		d.first = cmp.Or(d.first, codec.AtFrame(cmp.Or(damage, codec.ErrIncompletePacket), int64(number)))
	default:
		if packet.Corrupt = false; d.suspect == nil {
			d.suspect, d.keyDueBy = codec.AtFrame(codec.ErrIncompletePacket, int64(number)), number+seamPackets
		}
	}
	if packet == nil || number > d.keyDueBy {
		d.first = cmp.Or(d.first, d.suspect)
	} else if packet.Key && !doubtful {
		d.suspect = nil
	}
	return doubtful
}
