package camera

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/codec"
	"github.com/framepipe/framepipe/internal/codec/libav"
)

// errReplay ends a pass without draining it. The next pass decodes the backlog again, and gives the frames that were still
// to come.
var errReplay = errors.New("the decoder is to be replaced")

// peek waits for the next unit, and leaves it in ahead.
func (d *decoder) peek(ctx context.Context) (_ *unit, err error) {
	if d.ahead == nil {
		began := time.Now()
		d.ahead, err = d.queue.take(ctx)
		d.waited += time.Since(began)
	}
	return d.ahead, err
}

func (d *decoder) admit() {
	u := d.ahead
	d.backlog.add(u)
	d.ahead, d.hasOrientation = nil, d.hasOrientation || u.orientation.Stated
}

// readOrientation looks at the unit after one that is about to be decoded, which may hold its orientation.
// A camera's frames wait for that only once the camera has stated one.
func (d *decoder) readOrientation(ctx context.Context, u *unit) error {
	isLatest, opensFile := d.backlog.fed == len(d.backlog.units)-1, d.given == 0 && d.session.pace != pacedByCamera
	if isLatest && u.orientation.AwaitsNext() && (d.hasOrientation || opensFile) {
		next, err := d.peek(ctx)
		if err != nil && errors.Is(err, ctx.Err()) {
			return err
		} else if err == nil && d.continues(next) {
			u.orientation = u.orientation.Before(next.orientation)
		}
	}
	// What an edit list hides at the start says how the rest is turned.
	if u.packet.Hidden && d.given == 0 {
		d.orientations.Show(u.orientation)
	}
	return nil
}

// continues reports whether a unit follows on from the backlog.
func (d *decoder) continues(u *unit) bool {
	return u.packet != nil && u.session == d.session && !u.gap
}

// decodesAlone reports whether a unit's frame can be had without the rest of its GOP.
func (d *decoder) decodesAlone(u *unit) bool { return u.isClosedKey() && d.wantsOnlyKeys() }

func (d *decoder) wantsOnlyKeys() bool {
	spec := &d.shared.settings.Load().Sample
	return spec.Keyframes && spec.ClipLength == 0
}

// supply feeds a pass. Its io.EOF drains the decoder, so no frame is lost.
func (d *decoder) supply(ctx context.Context) (*libav.Packet, bool, error) {
	if d.keysOnly && d.backlog.fed > 0 {
		return nil, false, io.EOF
	}
	if d.backlog.fed == len(d.backlog.units) {
		u, err := d.peek(ctx)
		if err != nil && errors.Is(err, ctx.Err()) {
			return nil, false, err
		} else if err != nil || !d.continues(u) || d.decodesAlone(u) {
			return nil, false, io.EOF
		}
		if u.damage != nil && !d.tolerates(u.damage) {
			u.entry = false
			return nil, false, io.EOF
		}
		// NVDEC cannot start where H.264 has to recover.
		if t := d.shared.settings.Load(); u.entry && d.isRetuned(t) && (t.Choice != backend.GPU || !u.isRecoveryPoint()) {
			if u.isClosedKey() || len(d.backlog.units) == 0 || !d.backlog.units[0].entry {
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
func (d *decoder) begin(ctx context.Context) error {
	if d.keysOnly {
		return d.skipPacket(ctx)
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
		began := time.Now()
		err := u.session.awaitSegment(ctx)
		d.waited += time.Since(began)
		if err != nil {
			return err
		}
		d.enter(u.session)
	}
	d.timeline.skip(u.dropped)
	d.whole = d.whole && !u.gap
	if u.packet == nil && d.given == 0 && d.whole && d.session.pace != pacedByCamera {
		// One bad picture from a snapshot camera is damage like any other.
		if !d.session.refetched || d.timeline.index == 0 {
			return codec.ErrNoFrames
		}
		d.noteDamage(libav.ErrDamaged, true)
	}
	u.entry = u.entry && (u.damage == nil || d.tolerates(u.damage))
	if u.entry || u.packet == nil {
		d.keyWait.end(d.shared)
	} else if d.session.pace == pacedByCamera {
		d.keyWait.notePacket(d.shared, u.arrival)
	}
	d.keysOnly, d.replaying = d.decodesAlone(u), false
	d.admit()
	if d.keysOnly {
		return d.startPass()
	}
	return nil
}

// skipPacket passes over one unit while only key frames are wanted, or else ends that mode.
func (d *decoder) skipPacket(ctx context.Context) error {
	u, err := d.peek(ctx)
	switch {
	case err != nil && errors.Is(err, ctx.Err()):
		return err
	case err != nil || !d.continues(u) || u.isClosedKey():
		d.numberSkipped()
	case d.wantsOnlyKeys() && !u.entry && !u.picture.Irregular && !d.backlog.isFull():
		d.backlog.fed, u.unwanted = 0, true
		d.admit()
	default:
		// The backlog is decoded after all.
		d.keysOnly, d.replaying = false, true
	}
	return nil
}

// numberSkipped gives the skipped frames their indices and times, so that later frames get the right ones.
func (d *decoder) numberSkipped() {
	shown := slices.SortedStableFunc(slices.Values(d.backlog.units), func(a, b *unit) int { return cmp.Compare(a.stamp, b.stamp) })
	for _, u := range shown {
		if !u.done && u.frames() > 0 {
			d.timeline.place(u)
		}
	}
	d.backlog.forget(len(d.backlog.units))
	d.keysOnly = false
}
