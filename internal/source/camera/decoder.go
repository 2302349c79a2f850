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
	// unwanted is set if the sampler wanted only key frames when this one arrived. seamless is false if time was lost before it.
	unwanted, seamless bool
}

// decoder decodes a queue's units in passes. Each pass starts at a key frame, and lasts until there is a gap, a new
// session, or a change of back end or threads.
type decoder struct {
	shared *shared
	queue  *queue

	session  *session
	stage    *backend.Stage
	decoders *codec.Decoders
	// threads is how many the decoders were made with.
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
	// replaying is set while frames that were skipped are decoded after all, because later ones need them.
	replaying bool

	timeline timeline
	// given counts the session's frames, and whole holds while none of it was dropped.
	given int64
	whole bool
	// orientations follows the session's orientation, and hasOrientation is set once a unit has stated one.
	orientations   bitstream.OrientationState
	hasOrientation bool
	// held is the next frame, which may have to wait until it is due. epoch is when, by the wall clock, time 0 was due.
	held  *decodedFrame
	epoch time.Time
	// captured is the last frame's.
	captured     time.Time
	captureClock captureClock
	keyWait      keyWait
	// waited is how much of the current step was spent waiting for packets.
	waited    time.Duration
	damageLog damageLog
}

// next returns the next frame. It may be called again after an error of the context.
func (d *decoder) next(ctx context.Context) (decodedFrame, error) {
	for d.held == nil {
		began := time.Now()
		d.waited = 0
		err := d.step(ctx)
		d.shared.busy.Add(int64(time.Since(began) - d.waited))
		if err != nil {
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
	case err == nil && (f.Concealed || f.MissingReference) && !d.tolerates(libav.ErrDamaged):
		f.Release()
		d.abandon()
	case err == nil:
		d.accept(f)
	case errors.Is(err, io.EOF):
		d.stopPass()
		if !d.keysOnly {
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

// accept takes ownership of a frame.
func (d *decoder) accept(f libav.Frame) {
	u, fresh := d.backlog.unitOf(f), d.fresh
	d.fresh = false
	if u == nil {
		f.Release()
		return
	}
	if fresh && u.entry && !u.isClosedKey() {
		d.lose(d.backlog.dropLeading())
	}
	d.stage.Used(d.decoders.Backend)
	d.given, d.damageLog.inARow, d.replaying = d.given+1, 0, d.replaying && u.unwanted
	out := &decodedFrame{Frame: sample.Frame{Picture: f.Picture, Video: f.Video}, key: f.Key, unwanted: d.replaying}
	out.Video.Orientation = cmp.Or(d.orientations.Show(u.orientation), f.Video.Orientation)
	out.Index, out.Time, out.seamless = d.timeline.place(u)
	switch d.session.pace {
	case pacedByCamera:
		out.Captured = d.captureClock.date(d.session, u.arrival, out.Time, out.seamless)
	case pacedByClock:
		if fresh {
			// The decoder holds some frames back, so the schedule starts from the last packet that it was given.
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

// lose leaves a gap in the indices, except before a session's first frame.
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
		d.closeDecoders()
		if d.stage == nil || d.stage.Request != t.Request {
			d.stage = d.shared.listener.NewStage(t.Request)
		}
		d.threads = d.threadsFor(t)
		if d.decoders, err = codec.NewDecoders(d.session.stream, d.stage, d.threads, &d.counts); err != nil {
			return err
		}
		d.decoders.LowLatency = d.session.pace != pacedByReader
	}
	// A decoder that has been used may be reused only from a key frame that needs nothing before it.
	reuse := d.backlog.units[0].isClosedKey()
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
	d.orientations, d.hasOrientation = bitstream.OrientationState{}, false
	d.timeline.open(s)
}

func (d *decoder) leave() {
	d.closeDecoders()
	if d.session != nil {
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
