package index

import (
	"cmp"

	"github.com/framepipe/framepipe/internal/codec"
	"github.com/framepipe/framepipe/internal/codec/libav"
)

// readDamage judges what the demuxer reports.
type readDamage struct {
	first error

	// hasSeams is set where a packet that is marked corrupt may only lie before a join. A playlist's
	// timestamps run on across its joins, so there a gap in them shows that a segment was cut short.
	hasSeams, isPlaylist bool
	// suspect, if not nil, is damage unless a key frame comes by packet keyDueBy.
	suspect  error
	keyDueBy int
	previous libav.Label
}

// check takes a packet, or nil at the end, and the damage that came with it. It
// reports whether there is any doubt of the packet.
func (d *readDamage) check(number int, packet *libav.Packet, damage error) (doubtful bool) {
	const seamPackets = 3
	doubtful = damage != nil || packet != nil && packet.Corrupt
	switch {
	case !doubtful:
	case damage != nil || !d.hasSeams:
		d.first = cmp.Or(d.first, codec.AtFrame(cmp.Or(damage, codec.ErrIncompletePacket), int64(number)))
	case d.suspect == nil:
		d.suspect, d.keyDueBy = codec.AtFrame(codec.ErrIncompletePacket, int64(number)), number+seamPackets
		fallthrough
	default:
		packet.Corrupt = false
	}
	if packet == nil || number > d.keyDueBy || d.isPlaylist && d.followsGap(packet) {
		d.first = cmp.Or(d.first, d.suspect)
	} else if packet.Key && !doubtful {
		d.suspect = nil
	}
	if packet != nil {
		d.previous = packet.Label
	}
	return doubtful
}

func (d *readDamage) followsGap(packet *libav.Packet) bool {
	return int64(packet.Decoded-d.previous.Decoded) > d.previous.Duration*3/2
}
