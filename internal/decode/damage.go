package decode

import (
	"cmp"
	"fmt"

	"github.com/framepipe/framepipe/internal/codec/libav"
)

var errIncomplete = fmt.Errorf("%w (a packet is incomplete)", libav.ErrDamaged)

func atFrame(err error, frame int64) error { return fmt.Errorf("%w near frame %d", err, frame) }

// readDamage judges what the demuxer reports.
type readDamage struct {
	first error

	// hasSeams is set for transport streams. Where two were joined, a packet just
	// before a key frame is marked corrupt, and is not.
	hasSeams bool
	// suspect, if not nil, counts unless a key frame comes by packet acquitBy.
	suspect  error
	acquitBy int
}

// weigh takes a packet, or nil at the end, and the damage that came with it. It
// reports whether there is any doubt of the packet.
func (d *readDamage) weigh(number int, packet *libav.Packet, damage error) (doubtful bool) {
	const seamPackets = 3
	doubtful = damage != nil || packet != nil && packet.Corrupt
	switch {
	case !doubtful:
	case damage != nil || !d.hasSeams:
		d.first = cmp.Or(d.first, atFrame(cmp.Or(damage, errIncomplete), int64(number)))
	default:
		if packet.Corrupt = false; d.suspect == nil {
			d.suspect, d.acquitBy = atFrame(errIncomplete, int64(number)), number+seamPackets
		}
	}
	if packet == nil || number > d.acquitBy {
		d.first = cmp.Or(d.first, d.suspect)
	} else if packet.Key && !doubtful {
		d.suspect = nil
	}
	return doubtful
}
