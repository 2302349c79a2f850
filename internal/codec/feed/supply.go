package feed

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/codec/libav"
)

// errReplay ends a pass without draining it. The next pass decodes the backlog again, and gives the frames that were still
// to come.
var errReplay = errors.New("the decoder is to be replaced")

// peek waits for the next unit, and leaves it in ahead.
func (d *Decoder[T]) peek(ctx context.Context) (_ *Unit[T], err error) {
	if d.ahead == nil {
		d.ahead, err = d.host.Take(ctx)
	}
	return d.ahead, err
}

func (d *Decoder[T]) admit() {
	u := d.ahead
	d.backlog.add(u)
	d.ahead, d.hasOrientation = nil, d.hasOrientation || u.orientation.Stated
}

// readOrientation looks at the unit after one that is about to be decoded, which may hold its orientation.
// A camera's frames wait for that only once the camera has stated one.
func (d *Decoder[T]) readOrientation(ctx context.Context, u *Unit[T]) error {
	isLatest, opensFile := d.backlog.fed == len(d.backlog.units)-1, !d.gave && !d.session.Camera
	if isLatest && u.orientation.AwaitsNext() && (d.hasOrientation || opensFile) {
		next, err := d.peek(ctx)
		if isPause(ctx, err) {
			return err
		} else if err == nil && d.continues(next) {
			u.orientation = u.orientation.Before(next.orientation)
		}
	}
	// What an edit list hides at the start says how the rest is turned.
	if u.Packet.Hidden && !d.gave {
		d.orientations.Show(u.orientation)
	}
	return nil
}

// continues reports whether a unit follows on from the backlog.
func (d *Decoder[T]) continues(u *Unit[T]) bool {
	return u.Packet != nil && u.session == d.session && !u.Gap
}

// decodesAlone reports whether a unit's frame can be had without the rest of its GOP.
func (d *Decoder[T]) decodesAlone(u *Unit[T]) bool {
	return u.isClosedKey() && d.host.Settings().KeysOnly
}

// supply feeds a pass. Its io.EOF drains the decoder, so no frame is lost.
func (d *Decoder[T]) supply(ctx context.Context) (*libav.Packet, bool, error) {
	if d.keysOnly && d.backlog.fed > 0 {
		return nil, false, io.EOF
	}
	if d.backlog.fed == len(d.backlog.units) {
		u, err := d.peek(ctx)
		if isPause(ctx, err) {
			return nil, false, err
		} else if err != nil || !d.continues(u) || d.decodesAlone(u) {
			d.drained = errors.Is(err, errDrain)
			return nil, false, io.EOF
		}
		if u.damage != nil && !d.tolerates(u.damage) {
			u.Entry = false
			return nil, false, io.EOF
		}
		// NVDEC cannot start where H.264 has to recover.
		if t := d.host.Settings(); u.Entry && d.isRetuned(t) && (t.Choice != backend.GPU || !u.isRecoveryPoint()) {
			if u.isClosedKey() || len(d.backlog.units) == 0 || !d.backlog.units[0].Entry {
				return nil, false, io.EOF
			}
			// Frames after an open entry need the GOP before it.
			return nil, false, errReplay
		}
		d.admit()
	}
	if err := d.readOrientation(ctx, d.backlog.units[d.backlog.fed]); err != nil {
		return nil, false, err
	}
	packet, err := d.backlog.feed()
	return packet, true, err
}

// begin takes one step towards the next pass.
func (d *Decoder[T]) begin(ctx context.Context) error {
	if d.keysOnly {
		return d.skipPacket(ctx)
	}
	if d.drained {
		return d.resume(ctx)
	}
	d.lose(d.backlog.rewind())
	if len(d.backlog.units) > 0 {
		return d.startPass()
	}
	u, err := d.peek(ctx)
	if err != nil {
		return err
	}
	if u.session != d.session {
		if err := d.host.Enter(ctx, u); err != nil {
			return err
		}
		d.enter(u.session)
	}
	u.Entry = u.Entry && (u.damage == nil || d.tolerates(u.damage))
	if err := d.host.Meet(u); err != nil {
		return err
	}
	d.keysOnly, d.replaying = d.decodesAlone(u), false
	d.admit()
	if d.keysOnly {
		return d.startPass()
	}
	return nil
}

// resume keeps the backlog after a drain only if the next unit needs it, in which case it is decoded again.
func (d *Decoder[T]) resume(ctx context.Context) error {
	u, err := d.peek(ctx)
	if err != nil {
		return err
	}
	if !d.continues(u) || u.isClosedKey() {
		d.backlog.forget(len(d.backlog.units))
	}
	d.drained = false
	return nil
}

// skipPacket passes over one unit while only key frames are wanted, or else ends that mode.
func (d *Decoder[T]) skipPacket(ctx context.Context) error {
	u, err := d.peek(ctx)
	switch {
	case isPause(ctx, err):
		return err
	case err != nil || !d.continues(u) || u.isClosedKey():
		d.reportSkipped()
	case d.host.Settings().KeysOnly && !u.Entry && !u.picture.Irregular && !d.backlog.isFull():
		d.backlog.fed, u.unwanted = 0, true
		d.admit()
	default:
		// The backlog is decoded after all.
		d.keysOnly, d.replaying = false, true
	}
	return nil
}

// reportSkipped tells the host of the frames that were skipped, and drops their units.
func (d *Decoder[T]) reportSkipped() {
	shown := slices.SortedStableFunc(slices.Values(d.backlog.units), func(a, b *Unit[T]) int { return cmp.Compare(a.Stamp, b.Stamp) })
	for _, u := range shown {
		if !u.done && u.Frames() > 0 {
			d.host.Skip(u)
		}
	}
	d.backlog.forget(len(d.backlog.units))
	d.keysOnly = false
}
