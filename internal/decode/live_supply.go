package decode

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/codec/libav"
)

// errReplay ends a pass whose frames in waiting another one is to give.
var errReplay = errors.New("the decoder is to be replaced")

// peek waits for the next unit, and leaves it in ahead.
func (p *player) peek(ctx context.Context) (_ *unit, err error) {
	if p.ahead == nil {
		began := time.Now()
		p.ahead, err = p.queue.take(ctx)
		p.waited += time.Since(began)
	}
	return p.ahead, err
}

func (p *player) admit() {
	u := p.ahead
	p.backlog.add(u)
	p.ahead, p.turned = nil, p.turned || u.turn.Stated
}

// settleTurn looks at the unit after one that is about to be decoded, which may hold its orientation.
// A camera's frames wait for that only once the camera has stated one.
func (p *player) settleTurn(ctx context.Context, u *unit) error {
	isLatest, opensFile := p.backlog.fed == len(p.backlog.units)-1, p.given == 0 && p.session.pace != byCamera
	if isLatest && u.turn.AwaitsNext() && (p.turned || opensFile) {
		next, err := p.peek(ctx)
		if err != nil && errors.Is(err, ctx.Err()) {
			return err
		} else if err == nil && p.continues(next) {
			u.turn = u.turn.Before(next.turn)
		}
	}
	// What an edit list hides at the start says how the rest is turned.
	if u.packet.Hidden && p.given == 0 {
		p.turns.Show(u.turn)
	}
	return nil
}

// continues reports whether a unit follows on from the backlog.
func (p *player) continues(u *unit) bool {
	return u.packet != nil && u.session == p.session && !u.gap
}

// skims reports whether a unit's frame can be had without the rest of its GOP.
func (p *player) skims(u *unit) bool { return u.standsAlone() && p.wantsOnlyKeys() }

func (p *player) wantsOnlyKeys() bool {
	spec := &p.shared.tuning.Load().Sample
	return spec.Keyframes && spec.ClipLength == 0
}

// supply feeds a pass. Its io.EOF drains the decoder, so no frame is lost.
func (p *player) supply(ctx context.Context) (*libav.Packet, bool, error) {
	if p.skimming && p.backlog.fed > 0 {
		return nil, false, io.EOF
	}
	if p.backlog.fed == len(p.backlog.units) {
		u, err := p.peek(ctx)
		if err != nil && errors.Is(err, ctx.Err()) {
			return nil, false, err
		} else if err != nil || !p.continues(u) || p.skims(u) {
			return nil, false, io.EOF
		}
		if u.damage != nil && !p.tolerates(u.damage) {
			u.entry = false
			return nil, false, io.EOF
		}
		// NVDEC cannot start where H.264 has to recover.
		if t := p.shared.tuning.Load(); u.entry && p.isRetuned(t) && (t.Choice != backend.GPU || !u.recovers()) {
			if u.standsAlone() || len(p.backlog.units) == 0 || !p.backlog.units[0].entry {
				return nil, false, io.EOF
			}
			// Frames after an open entry need the GOP before it.
			return nil, false, errReplay
		}
		p.admit()
	}
	if err := p.settleTurn(ctx, p.backlog.units[p.backlog.fed]); err != nil {
		return nil, false, err
	}
	packet, err := p.backlog.feed()
	return packet, true, err
}

// begin takes one step towards the next pass.
func (p *player) begin(ctx context.Context) error {
	if p.skimming {
		return p.skim(ctx)
	}
	if p.lose(p.backlog.rewind()); len(p.backlog.units) > 0 {
		return p.startPass()
	}
	u, err := p.peek(ctx)
	if err != nil {
		return err
	}
	if u.session != p.session {
		began := time.Now()
		err := u.session.awaitSegment(ctx)
		if p.waited += time.Since(began); err != nil {
			return err
		}
		p.enter(u.session)
	}
	p.timeline.skip(u.dropped)
	p.whole = p.whole && !u.gap
	if u.packet == nil && p.given == 0 && p.whole && p.session.pace != byCamera {
		// One bad picture from a snapshot camera is damage like any other.
		if !p.session.refetched || p.timeline.index == 0 {
			return errNoFrames
		}
		p.noteDamage(libav.ErrDamaged, true)
	}
	u.entry = u.entry && (u.damage == nil || p.tolerates(u.damage))
	if u.entry || u.packet == nil {
		p.keyWait.end(p.shared)
	} else if p.session.pace == byCamera {
		p.keyWait.passOver(p.shared, u.arrival)
	}
	p.skimming, p.passing = p.skims(u), false
	if p.admit(); p.skimming {
		return p.startPass()
	}
	return nil
}

// skim passes over one unit, or else ends the skimming.
func (p *player) skim(ctx context.Context) error {
	u, err := p.peek(ctx)
	switch {
	case err != nil && errors.Is(err, ctx.Err()):
		return err
	case err != nil || !p.continues(u) || u.standsAlone():
		p.settle()
	case p.wantsOnlyKeys() && !u.entry && !u.picture.Irregular && !p.backlog.isFull():
		p.backlog.fed, u.passed = 0, true
		p.admit()
	default:
		// The backlog is decoded after all.
		p.skimming, p.passing = false, true
	}
	return nil
}

// settle numbers the frames that were skimmed over.
func (p *player) settle() {
	shown := slices.SortedStableFunc(slices.Values(p.backlog.units), func(a, b *unit) int { return cmp.Compare(a.stamp, b.stamp) })
	for _, u := range shown {
		if !u.done && u.frames() > 0 {
			p.timeline.place(u)
		}
	}
	p.backlog.forget(len(p.backlog.units))
	p.skimming = false
}
