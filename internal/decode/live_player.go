package decode

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync/atomic"
	"time"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/codec/bitstream"
	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/frame"
)

// liveFrame is a frame before sampling.
type liveFrame struct {
	Frame
	key bool
	// passed is set if it was not wanted when it came, seamless unless time was lost
	// before it.
	passed, seamless bool
}

// player decodes a queue's units in passes. Each starts at an entry, and lasts until
// there is a gap, a new session or a reason for another decoder.
type player struct {
	shared   *shared
	queue    *queue
	newStage func(backend.Request) *backend.Stage

	session  *session
	stage    *backend.Stage
	decoders *decoders
	// threads is what the tuning asked of the decoders.
	threads int
	fed     atomic.Int64
	pass    *pass
	// fresh is set until the pass has given a frame.
	fresh bool

	// ahead has left the queue, and is not yet in the backlog.
	ahead   *unit
	backlog backlog
	// skimming is set while only the backlog's first unit is decoded, as only key frames are
	// wanted. The others wait, in case they turn out to be needed.
	skimming bool
	// passing is set while frames that were skimmed over come out after all.
	passing bool

	timeline liveTimeline
	// given counts the session's frames, and whole holds while none of it was dropped.
	given int64
	whole bool
	// turns follows the session's orientation, and turned is set once a unit has stated one.
	turns  bitstream.Turns
	turned bool
	// held waits for its time. epoch is when, by the wall clock, time 0 was due.
	held  *liveFrame
	epoch time.Time
	// captured is the last frame's.
	captured time.Time
	dater    dater
	keyWait  keyWait
	// waited is the part of a call that was not work.
	waited time.Duration
	faults faults
}

// next returns the next frame. It may be called again after an error of the context.
func (p *player) next(ctx context.Context) (liveFrame, error) {
	for p.held == nil {
		began := time.Now()
		p.waited = 0
		err := p.step(ctx)
		if p.shared.busy.Add(int64(time.Since(began) - p.waited)); err != nil {
			return liveFrame{}, err
		}
	}
	f := *p.held
	if p.session.pace == byClock {
		if err := sleep(ctx, time.Until(f.Captured)); err != nil {
			return liveFrame{}, err
		}
	}
	p.held = nil
	return f, nil
}

func (p *player) step(ctx context.Context) error {
	if p.pass == nil {
		return p.begin(ctx)
	}
	f, err := p.pass.next(ctx)
	switch {
	case err == nil && (f.Concealed || f.Unfounded) && !p.tolerates(libav.ErrDamaged):
		release(f)
		p.abandon()
	case err == nil:
		p.accept(f)
	case errors.Is(err, io.EOF):
		if p.stopPass(); !p.skimming {
			p.backlog.forget(len(p.backlog.units))
		}
	case errors.Is(err, errReplay):
		p.stopPass()
	case errors.Is(err, ctx.Err()):
		return err
	default:
		return p.recover(err)
	}
	return nil
}

// accept takes over a frame.
func (p *player) accept(f libav.Frame) {
	u, fresh := p.backlog.claim(f), p.fresh
	if p.fresh = false; u == nil {
		release(f)
		return
	}
	if fresh && u.entry && !u.standsAlone() {
		p.lose(p.backlog.dismissLeading())
	}
	p.stage.Used(p.decoders.backend)
	p.given, p.faults.inARow, p.passing = p.given+1, 0, p.passing && u.passed
	out := &liveFrame{Frame: Frame{Picture: f.Picture, Video: f.Video}, key: f.Key, passed: p.passing}
	out.Video.Orientation = cmp.Or(p.turns.Show(u.turn), f.Video.Orientation)
	out.Index, out.Time, out.seamless = p.timeline.place(u)
	switch p.session.pace {
	case byCamera:
		out.Captured = p.dater.date(p.session, u.arrival, out.Time, out.seamless)
	case byClock:
		if fresh {
			// The frames come as much after their packets as the decoder holds them back.
			p.epoch = p.backlog.units[p.backlog.fed-1].arrival.Add(-out.Time)
		}
		out.Captured = p.epoch.Add(out.Time)
	case byReader:
		out.Captured = time.Now()
	}
	// Reordered frames arrive out of order.
	if next := p.captured.Add(time.Microsecond); out.Captured.Before(next) {
		out.Captured = next
	}
	p.held, p.captured = out, out.Captured
}

// lose leaves a gap, except before a session's first frame.
func (p *player) lose(frames int64) {
	if p.given > 0 {
		p.timeline.skip(frames)
	}
}

func (p *player) stopPass() {
	if p.pass != nil {
		p.pass.decoder.Close()
		p.pass = nil
	}
}

// startPass starts at the backlog's first unit.
func (p *player) startPass() (err error) {
	if t := p.shared.tuning.Load(); p.decoders == nil || p.isRetuned(t) {
		if p.closeDecoders(); p.stage == nil || p.stage.Request != t.Request {
			p.stage = p.newStage(t.Request)
		}
		p.threads = p.threadsFor(t)
		if p.decoders, err = newDecoders(p.session.stream, p.stage, p.threads, &p.fed); err != nil {
			return err
		}
		p.decoders.prompt = p.session.pace != byReader
	}
	// Only an entry that stands alone can be given to a decoder that has been used.
	reuse := p.backlog.units[0].standsAlone()
	p.fresh = true
	if p.pass, err = p.decoders.start(p.decoders.threads, reuse, p.supply); err == nil {
		return nil
	}
	return p.recover(err)
}

func (p *player) isRetuned(t *Tuning) bool {
	return t.Request != p.stage.Request || p.threadsFor(t) != p.threads
}

// threadsFor gives a paced input one thread for as long as that keeps up.
func (p *player) threadsFor(t *Tuning) int {
	const fullHD, mostForLatency = 1920 * 1088, 4
	switch shape := p.session.stream.Video.Shape; {
	case t.Threads > 0 || p.session.pace == byReader:
		return cmp.Or(t.Threads, Threads(1))
	case p.shared.dropped.Load() > 0 || pixels(shape) > fullHD:
		return min(Threads(1), mostForLatency)
	}
	return 1
}

func pixels(shape frame.Shape) int { return shape.Width * shape.Height }

func (p *player) closeDecoders() {
	if p.decoders != nil {
		p.decoders.close()
		p.decoders = nil
	}
}

func (p *player) enter(s *session) {
	p.leave()
	p.session, p.given, p.whole, p.faults.falseStarts = s.retain(), 0, true, 0
	p.turns, p.turned = bitstream.Turns{}, false
	p.timeline.open(s)
}

func (p *player) leave() {
	if p.closeDecoders(); p.session != nil {
		p.session.release()
		p.session = nil
	}
}

func (p *player) close() {
	if p.held != nil {
		p.held.Picture.Release()
	}
	if p.ahead != nil {
		p.ahead.free()
	}
	p.stopPass()
	p.backlog.forget(len(p.backlog.units))
	p.leave()
}
