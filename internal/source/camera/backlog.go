package camera

import (
	"slices"

	"github.com/framepipe/framepipe/internal/codec"
	"github.com/framepipe/framepipe/internal/codec/libav"
)

// backlog holds the units since the last key frame that has been decoded. Decoding can start over from there, on any
// decoder, without losing a frame or giving one twice.
type backlog struct {
	units []*unit
	// first is the number of the first unit, and fed how many the decoder has had.
	first, fed int
	bytes      int
}

// maxPending is more packets than any decoder holds back.
const maxPending = 128

// add takes ownership of a unit.
func (b *backlog) add(u *unit) {
	b.units, b.bytes = append(b.units, u), b.bytes+u.cost()
	for b.isFull() && b.fed > 0 && (b.units[0].done || b.fed > maxPending) {
		b.forget(1)
	}
}

func (b *backlog) isFull() bool { return b.bytes > budget.replayPackets }

// feed returns the next packet for the decoder, to be freed.
func (b *backlog) feed() (*libav.Packet, error) {
	u := b.units[b.fed]
	packet := u.packet.Clone()
	packet.SetNumber(b.first+b.fed, packet.Label)
	b.fed++
	if b.fed > 1 {
		return packet, nil
	}
	return codec.PrepareFirst(u.session.stream, packet, u.carried)
}

// unitOf returns the unit that a frame came with, or nil if that frame has been given.
func (b *backlog) unitOf(f libav.Frame) *unit {
	at := f.Packet - b.first
	if at < 0 || at >= len(b.units) || b.units[at].done {
		return nil
	}
	u := b.units[at]
	if u.session.stampsInStoredOrder.Load() {
		// Frames leave in display order, so this one takes the earliest timestamp that is left, and the others move up.
		for _, earlier := range slices.Backward(b.units[:at]) {
			if !earlier.done && earlier.frames() > 0 {
				u.stamp, earlier.stamp = earlier.stamp, u.stamp
			}
		}
	}
	u.done = true
	if u.entry {
		b.forget(at)
	}
	return u
}

// hasDamage reports whether the last packet fed, or any since its entry, is damaged.
func (b *backlog) hasDamage() bool {
	for _, u := range slices.Backward(b.units[:b.fed]) {
		if u.damage != nil || u.entry {
			return u.damage != nil
		}
	}
	return false
}

// forget frees the first units, and returns how many of their frames were never given.
func (b *backlog) forget(count int) (lost int64) {
	for _, u := range b.units[:count] {
		if !u.done {
			lost += u.frames()
		}
		b.bytes -= u.cost()
		u.free()
	}
	clear(b.units[:count])
	b.units, b.first, b.fed = b.units[count:], b.first+count, max(0, b.fed-count)
	return lost
}

// rewind goes back to the first entry that is left, and counts the frames lost before it.
func (b *backlog) rewind() (lost int64) {
	at := slices.IndexFunc(b.units, func(u *unit) bool { return u.entry })
	b.fed = 0
	if at < 0 {
		at = len(b.units)
	}
	return b.forget(at)
}

// dropLeading counts the frames that are shown before the first unit's, which a
// decoder that starts there leaves out.
func (b *backlog) dropLeading() (lost int64) {
	for _, u := range b.units[1:] {
		if u.entry {
			break
		} else if !u.done && (u.picture.Leading || u.stamp != libav.NoTimestamp && u.stamp < b.units[0].stamp) {
			u.done, lost = true, lost+u.frames()
		}
	}
	return lost
}
