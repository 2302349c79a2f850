package camera

import (
	"context"
	"time"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/codec"
	"github.com/framepipe/framepipe/internal/codec/feed"
	"github.com/framepipe/framepipe/internal/codec/libav"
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

// decoder is the feed.Host that has a queue's units decoded, and numbers and dates their frames.
type decoder struct {
	shared *shared
	queue  *queue
	feed   *feed.Decoder[*unit]

	session  *session
	timeline timeline
	// gave is set once the session has given a frame, and whole holds while none of it was dropped.
	gave, whole bool
	// held is the next frame, which may have to wait until it is due. epoch is when, by the wall clock, time 0 was due.
	held  *decodedFrame
	epoch time.Time
	// captured is the last frame's.
	captured     time.Time
	captureClock captureClock
	keyWait      keyWait
	// busySince is when the decoder last began to work.
	busySince time.Time
}

func newDecoder(s *shared, q *queue) *decoder {
	d := &decoder{shared: s, queue: q}
	d.feed = feed.NewDecoder(d)
	return d
}

// next returns the next frame. It may be called again after an error of the context.
func (d *decoder) next(ctx context.Context) (decodedFrame, error) {
	if d.held == nil {
		d.work()
		f, err := d.feed.Next(ctx)
		d.rest()
		if err != nil {
			return decodedFrame{}, err
		}
		d.hold(f)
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

// work and rest enclose the time that counts as busy.
func (d *decoder) work() { d.busySince = time.Now() }
func (d *decoder) rest() { d.shared.busy.Add(int64(time.Since(d.busySince))) }

// hold takes ownership of a frame.
func (d *decoder) hold(f feed.Frame[*unit]) {
	u := f.Unit.Note
	out := &decodedFrame{Frame: sample.Frame{Picture: f.Picture, Video: f.Video}, key: f.Key, unwanted: f.Unwanted}
	out.Index, out.Time, out.seamless = d.timeline.place(u)
	switch d.session.pace {
	case pacedByCamera:
		out.Captured = d.captureClock.date(d.session, u.arrival, out.Time, out.seamless)
	case pacedByClock:
		if f.Newest != nil {
			// The decoder holds some frames back, so the schedule starts from the last packet that it was given.
			d.epoch = f.Newest.Note.arrival.Add(-out.Time)
		}
		out.Captured = d.epoch.Add(out.Time)
	case pacedByReader:
		out.Captured = time.Now()
	}
	// Reordered frames arrive out of order.
	if next := d.captured.Add(time.Microsecond); out.Captured.Before(next) {
		out.Captured = next
	}
	d.held, d.captured, d.gave = out, out.Captured, true
}

func (d *decoder) Take(ctx context.Context) (*feed.Unit[*unit], error) {
	d.rest()
	defer d.work()
	u, err := d.queue.take(ctx)
	if err != nil {
		return nil, err
	}
	u.Note = u
	return &u.Unit, nil
}

func (d *decoder) Settings() feed.Settings {
	t := d.shared.settings.Load()
	return feed.Settings{
		Request: t.Request, Threads: t.Threads, Behind: d.shared.dropped.Load() > 0,
		KeysOnly: t.Sample.Keyframes && t.Sample.ClipLength == 0, DropDamaged: t.DropDamaged,
	}
}

func (d *decoder) NewStage(request backend.Request) *backend.Stage {
	return d.shared.listener.NewStage(request)
}

func (d *decoder) Enter(ctx context.Context, first *feed.Unit[*unit]) error {
	d.rest()
	defer d.work()
	s := first.Note.session
	if err := s.awaitSegment(ctx); err != nil {
		return err
	}
	d.session, d.gave, d.whole = s, false, true
	d.timeline.open(s)
	return nil
}

func (d *decoder) Meet(u *feed.Unit[*unit]) error {
	d.timeline.skip(u.Note.dropped)
	d.whole = d.whole && !u.Gap
	if u.Packet == nil && !d.gave && d.whole && d.session.pace != pacedByCamera {
		// One bad picture from a snapshot camera is damage like any other.
		if !d.session.refetched || d.timeline.index == 0 {
			return codec.ErrNoFrames
		}
		d.feed.NoteDamage(libav.ErrDamaged, true)
	}
	if u.Entry || u.Packet == nil {
		d.keyWait.end(d.shared)
	} else if d.session.pace == pacedByCamera {
		d.keyWait.notePacket(d.shared, u.Note.arrival)
	}
	return nil
}

// Lose leaves a gap in the indices.
func (d *decoder) Lose(frames int64) { d.timeline.skip(frames) }

// Skip gives a frame its index and time, so that later frames get the right ones.
func (d *decoder) Skip(u *feed.Unit[*unit]) { d.timeline.place(u.Note) }

func (d *decoder) Index() int64 { return d.timeline.index }

func (d *decoder) Warn(text string) { d.shared.say(d.shared.listener.Warn, text) }

func (d *decoder) close() {
	if d.held != nil {
		d.held.Picture.Release()
	}
	d.feed.Close()
}
