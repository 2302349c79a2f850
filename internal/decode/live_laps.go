package decode

import (
	"context"
	"errors"
	"io"
	"math"
	"time"

	"github.com/framepipe/framepipe/internal/codec/libav"
)

// lap is what one playing of a file hands to the next.
type lap struct {
	// due is when the next packet is, and pause how long before it there was none.
	due   time.Time
	pause time.Duration
	// still is how long the picture lasts, if the file had only one.
	still time.Duration
}

// playFile takes over the demuxer, and queues the file's packets lap after lap.
func (f *feed) playFile(ctx context.Context, source *file, demuxer *libav.Demuxer) (err error) {
	for next := (lap{due: time.Now()}); ; {
		next, err = f.playLap(ctx, demuxer, next)
		if demuxer.Close(); !f.Loop {
			return final{err}
		} else if err != nil {
			return err
		}
		if next.still > 0 && f.Location.IsHTTP() {
			if err := f.awaitSnapshot(ctx, &next); err != nil {
				return err
			}
		}
		if demuxer, err = f.openLap(source); err != nil {
			return err
		}
	}
}

// playLap plays one lap, and returns the next.
func (f *feed) playLap(ctx context.Context, demuxer *libav.Demuxer, this lap) (next lap, err error) {
	due, speed := this.due, byReader
	if f.Realtime {
		speed = byClock
	}
	l, err := newLabeller(demuxer, speed)
	if err != nil {
		return next, err
	}
	defer f.endSession(l)
	l.session.follows = f.up
	l.session.pause, l.session.refetched = this.pause, f.wasUp && f.Location.IsHTTP()
	packets := newRestamper(demuxer, l.session.stream)
	defer packets.close()
	for pacer := newPacer(l.session); ctx.Err() == nil; {
		packet, damage, err := packets.next()
		if errors.Is(err, io.EOF) && l.count == 0 {
			return next, errNoFrames
		} else if errors.Is(err, io.EOF) {
			if damage != nil && !l.session.follows {
				f.shared.warnSparingly(damage.Error())
			}
			if next.due = due.Add(pacer.rest); l.count == 1 {
				next.still = pacer.rest
			}
			return next, nil
		} else if err != nil {
			return next, err
		}
		if due = due.Add(pacer.step(packet)); speed == byReader {
			f.queue.awaitRoom(ctx)
		} else if time.Since(due) > l.session.lag {
			due = time.Now() // the process or the disk has stood still, and a rush would only be dropped
		} else {
			_ = sleep(ctx, time.Until(due))
		}
		f.comeUp(l.session.stream)
		packets.restamp(packet)
		f.queue.put(l.label(packet, damage))
	}
	return next, ctx.Err()
}

// awaitSnapshot puts off the next request for a still until fps wants its picture.
func (f *feed) awaitSnapshot(ctx context.Context, next *lap) error {
	// retuneCheck is how soon another fps is noticed.
	const retuneCheck = 100 * time.Millisecond
	for waited := time.Duration(0); ctx.Err() == nil; {
		next.pause = max(waited, f.snapshotPeriod()-next.still)
		left := time.Until(next.due.Add(next.pause))
		if !f.Realtime || left <= retuneCheck {
			if next.due = next.due.Add(next.pause); f.Realtime {
				return sleep(ctx, left)
			}
			break
		}
		_ = sleep(ctx, retuneCheck)
		waited = max(0, min(next.pause, time.Since(next.due)))
	}
	return ctx.Err()
}

// snapshotPeriod is zero where the sampler needs every frame.
func (f *feed) snapshotPeriod() time.Duration {
	spec := &f.shared.tuning.Load().Sample
	if spec.Rate == nil || spec.ClipLength > 0 {
		return 0
	}
	rate, _ := spec.Rate.Float64()
	return time.Duration(math.Ceil(min(1/rate, maxSeconds) * float64(time.Second)))
}
