package camera

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/codec"
	"github.com/framepipe/framepipe/internal/codec/bitstream"
	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/sample"
	"github.com/framepipe/framepipe/internal/wait"
)

// decodedFrame is a frame before sampling.
type decodedFrame struct {
	sample.Frame
	key bool
	// passed is set if it was not wanted when it came, seamless unless time was lost
	// before it.
	passed, seamless bool
}

// decoder decodes a queue's units in passes. Each starts at an entry, and lasts until
// there is a gap, a new session or a reason for another decoder.
type decoder struct {
	shared *shared
	queue  *queue

	session  *session
	stage    *backend.Stage
	decoders *codec.Decoders
	// threads is what the tuning asked of the decoders.
	threads int
	counts  codec.Counts
	pass    *codec.Pass
	// fresh is set until the pass has given a frame.
	fresh bool

	// ahead has left the queue, and is not yet in the backlog.
	ahead   *unit
	backlog backlog
	// keysOnly is set while only the backlog's first unit is decoded, as only key frames are
	// wanted. The others wait, in case they turn out to be needed.
	keysOnly bool
	// passing is set while frames that were skimmed over come out after all.
	passing bool

	timeline timeline
	// given counts the session's frames, and whole holds while none of it was dropped.
	given int64
	whole bool
	// turns follows the session's orientation, and turned is set once a unit has stated one.
	turns  bitstream.Turns
	turned bool
	// held waits for its time. epoch is when, by the wall clock, time 0 was due.
	held  *decodedFrame
	epoch time.Time
	// captured is the last frame's.
	captured     time.Time
	captureClock captureClock
	keyWait      keyWait
	// waited is the part of a call that was not work.
	waited    time.Duration
	damageLog damageLog
}

// next returns the next frame. It may be called again after an error of the context.
func (d *decoder) next(ctx context.Context) (decodedFrame, error) {
	for d.held == nil {
		began := time.Now()
		d.waited = 0
		err := d.step(ctx)
		if d.shared.busy.Add(int64(time.Since(began) - d.waited)); err != nil {
			return decodedFrame{}, err
		}
	}
	f := *d.held
	if d.session.pace == pacedByClock {
		if err := wait.Sleep(ctx, time.Until(f.Captured)); err != nil {
			return decodedFrame{}, err
		}
	}
	d.held = nil
	return f, nil
}

func (d *decoder) step(ctx context.Context) error {
	if d.pass == nil {
		return d.begin(ctx)
	}
	f, err := d.pass.Next(ctx)
	switch {
	case err == nil && (f.Concealed || f.Unfounded) && !d.tolerates(libav.ErrDamaged):
		f.Release()
		d.abandon()
	case err == nil:
		d.accept(f)
	case errors.Is(err, io.EOF):
		if d.stopPass(); !d.keysOnly {
			d.backlog.forget(len(d.backlog.units))
		}
	case errors.Is(err, errReplay):
		d.stopPass()
	case errors.Is(err, ctx.Err()):
		return err
	default:
		return d.recover(err)
	}
	return nil
}

// accept takes over a frame.
func (d *decoder) accept(f libav.Frame) {
	u, fresh := d.backlog.unitOf(f), d.fresh
	if d.fresh = false; u == nil {
		f.Release()
		return
	}
	if fresh && u.entry && !u.standsAlone() {
		d.lose(d.backlog.dropLeading())
	}
	d.stage.Used(d.decoders.Backend)
	d.given, d.damageLog.inARow, d.passing = d.given+1, 0, d.passing && u.passed
	out := &decodedFrame{Frame: sample.Frame{Picture: f.Picture, Video: f.Video}, key: f.Key, passed: d.passing}
	out.Video.Orientation = cmp.Or(d.turns.Show(u.turn), f.Video.Orientation)
	out.Index, out.Time, out.seamless = d.timeline.place(u)
	switch d.session.pace {
	case pacedByCamera:
		out.Captured = d.captureClock.date(d.session, u.arrival, out.Time, out.seamless)
	case pacedByClock:
		if fresh {
			// The frames come as much after their packets as the decoder holds them back.
			d.epoch = d.backlog.units[d.backlog.fed-1].arrival.Add(-out.Time)
		}
		out.Captured = d.epoch.Add(out.Time)
	case pacedByReader:
		out.Captured = time.Now()
	}
	// Reordered frames arrive out of order.
	if next := d.captured.Add(time.Microsecond); out.Captured.Before(next) {
		out.Captured = next
	}
	d.held, d.captured = out, out.Captured
}

// lose leaves a gap, except before a session's first frame.
func (d *decoder) lose(frames int64) {
	if d.given > 0 {
		d.timeline.skip(frames)
	}
}

func (d *decoder) stopPass() {
	if d.pass != nil {
		d.pass.Close()
		d.pass = nil
	}
}

// startPass starts at the backlog's first unit.
func (d *decoder) startPass() (err error) {
	if t := d.shared.settings.Load(); d.decoders == nil || d.isRetuned(t) {
		if d.closeDecoders(); d.stage == nil || d.stage.Request != t.Request {
			d.stage = d.shared.listener.NewStage(t.Request)
		}
		d.threads = d.threadsFor(t)
		if d.decoders, err = codec.NewDecoders(d.session.stream, d.stage, d.threads, &d.counts); err != nil {
			return err
		}
		d.decoders.LowLatency = d.session.pace != pacedByReader
	}
	// Only an entry that stands alone can be given to a decoder that has been used.
	reuse := d.backlog.units[0].standsAlone()
	d.fresh = true
	if d.pass, err = d.decoders.Start(d.decoders.Threads, reuse, d.supply); err == nil {
		return nil
	}
	return d.recover(err)
}

func (d *decoder) isRetuned(t *Settings) bool {
	return t.Request != d.stage.Request || d.threadsFor(t) != d.threads
}

// threadsFor gives a paced input one thread for as long as that keeps up.
func (d *decoder) threadsFor(t *Settings) int {
	const fullHD, mostForLatency = 1920 * 1088, 4
	switch shape := d.session.stream.Video.Shape; {
	case t.Threads > 0 || d.session.pace == pacedByReader:
		return cmp.Or(t.Threads, codec.Threads(1))
	case d.shared.dropped.Load() > 0 || pixels(shape) > fullHD:
		return min(codec.Threads(1), mostForLatency)
	}
	return 1
}

func pixels(shape frame.Shape) int { return shape.Width * shape.Height }

func (d *decoder) closeDecoders() {
	if d.decoders != nil {
		d.decoders.Close()
		d.decoders = nil
	}
}

func (d *decoder) enter(s *session) {
	d.leave()
	d.session, d.given, d.whole, d.damageLog.falseStarts = s.retain(), 0, true, 0
	d.turns, d.turned = bitstream.Turns{}, false
	d.timeline.open(s)
}

func (d *decoder) leave() {
	if d.closeDecoders(); d.session != nil {
		d.session.release()
		d.session = nil
	}
}

func (d *decoder) close() {
	if d.held != nil {
		d.held.Picture.Release()
	}
	if d.ahead != nil {
		d.ahead.free()
	}
	d.stopPass()
	d.backlog.forget(len(d.backlog.units))
	d.leave()
}
