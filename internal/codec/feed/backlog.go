package feed

import (
	"slices"

	"github.com/framepipe/framepipe/internal/codec"
	"github.com/framepipe/framepipe/internal/codec/libav"
)

// backlog holds the units since the last key frame that has been decoded. Decoding can start over from there, on any
// decoder, without losing a frame or giving one twice.
type backlog[T any] struct {
	units []*Unit[T]
	// first is the number of the first unit, and fed how many the decoder has had.
	first, fed int
	bytes      int
}

const (
	// maxBacklog is the bytes that are kept since the last key frame.
	maxBacklog = 32 << 20
	// maxPending is more packets than any decoder holds back.
	maxPending = 128
)

// add takes ownership of a unit.
func (b *backlog[T]) add(u *Unit[T]) {
	b.units, b.bytes = append(b.units, u), b.bytes+u.Cost()
	for b.isFull() && b.fed > 0 && (b.units[0].done || b.fed > maxPending) {
		b.forget(1)
	}
}

func (b *backlog[T]) isFull() bool { return b.bytes > maxBacklog }

// feed returns the next packet for the decoder, to be freed.
func (b *backlog[T]) feed() (*libav.Packet, error) {
	u := b.units[b.fed]
	packet := u.Packet.Clone()
	packet.SetNumber(b.first+b.fed, packet.Label)
	b.fed++
	if b.fed > 1 {
		return packet, nil
	}
	return codec.PrepareFirst(u.session.Stream, packet, u.carried)
}

// unitOf returns the unit that a frame came with, or nil if that frame has been given.
func (b *backlog[T]) unitOf(f libav.Frame) *Unit[T] {
	at := f.Packet - b.first
	if at < 0 || at >= len(b.units) || b.units[at].done {
		return nil
	}
	u := b.units[at]
	if u.session.stampsInStoredOrder.Load() {
		// Frames leave in display order, so this one takes the earliest timestamp that is left, and the others move up.
		for _, earlier := range slices.Backward(b.units[:at]) {
			if !earlier.done && earlier.Frames() > 0 {
				u.Stamp, earlier.Stamp = earlier.Stamp, u.Stamp
			}
		}
	}
	u.done = true
	if u.Entry {
		b.forget(at)
	}
	return u
}

// hasDamage reports whether the last packet fed, or any since its entry, is damaged.
func (b *backlog[T]) hasDamage() bool {
	for _, u := range slices.Backward(b.units[:b.fed]) {
		if u.damage != nil || u.Entry {
			return u.damage != nil
		}
	}
	return false
}

// forget frees the first units, and returns how many of their frames were never given.
func (b *backlog[T]) forget(count int) (lost int64) {
	for _, u := range b.units[:count] {
		if !u.done {
			lost += u.Frames()
		}
		b.bytes -= u.Cost()
		u.Free()
	}
	clear(b.units[:count])
	b.units, b.first, b.fed = b.units[count:], b.first+count, max(0, b.fed-count)
	return lost
}

// rewind goes back to the first entry that is left, and counts the frames lost before it.
func (b *backlog[T]) rewind() (lost int64) {
	at := slices.IndexFunc(b.units, func(u *Unit[T]) bool { return u.Entry })
	b.fed = 0
	if at < 0 {
		at = len(b.units)
	}
	return b.forget(at)
}

// dropLeading counts the frames that are shown before the first unit's, which a
// decoder that starts there leaves out.
func (b *backlog[T]) dropLeading() (lost int64) {
	for _, u := range b.units[1:] {
		if u.Entry {
			break
		} else if !u.done && (u.picture.Leading || u.Stamp != libav.NoTimestamp && u.Stamp < b.units[0].Stamp) {
			u.done, lost = true, lost+u.Frames()
		}
	}
	return lost
}
