package camera

import (
	"context"
	"errors"
	"io"
	"math"
	"time"

	"github.com/framepipe/framepipe/internal/codec"
	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/source/demux"
	"github.com/framepipe/framepipe/internal/wait"
)

// round is what one playing of a looped file hands to the next.
type round struct {
	// due is when the round's first packet is to be played, and pause is the wait before that.
	due   time.Time
	pause time.Duration
	// still is how long the picture lasts, if the file had only one.
	still time.Duration
}

// playFile takes ownership of the demuxer, and queues the file's packets once, or again and again if it is looped.
func (r *receiver) playFile(ctx context.Context, source *demux.Input, demuxer *libav.Demuxer) (err error) {
	for next := (round{due: time.Now()}); ; {
		next, err = r.playRound(ctx, demuxer, next)
		demuxer.Close()
		if !r.Loop {
			return fatalError{err}
		} else if err != nil {
			return err
		}
		if next.still > 0 && r.Location.IsHTTP() {
			if err := r.awaitSnapshot(ctx, &next); err != nil {
				return err
			}
		}
		if demuxer, err = r.reopen(source); err != nil {
			return err
		}
	}
}

// playRound plays the file once, and returns the next round.
func (r *receiver) playRound(ctx context.Context, demuxer *libav.Demuxer, this round) (next round, err error) {
	due, speed := this.due, pacedByReader
	if r.Realtime {
		speed = pacedByClock
	}
	units, err := newUnitMaker(demuxer, speed)
	if err != nil {
		return next, err
	}
	defer r.endSession(units)
	units.session.follows = r.up
	units.session.pause, units.session.refetched = this.pause, r.wasUp && r.Location.IsHTTP()
	packets := newAVIReader(demuxer, units.session.stream)
	defer packets.close()
	for pacer := demux.NewPacer(units.session.stream); ctx.Err() == nil; {
		packet, damage, err := packets.next()
		if errors.Is(err, io.EOF) && units.count == 0 {
			return next, codec.ErrNoFrames
		} else if errors.Is(err, io.EOF) {
			if damage != nil && !units.session.follows {
				r.shared.warnLimited(damage.Error())
			}
			next.due = due.Add(pacer.LastLength)
			if units.count == 1 {
				next.still = pacer.LastLength
			}
			return next, nil
		} else if err != nil {
			return next, err
		}
		due = due.Add(pacer.Step(packet))
		if speed == pacedByReader {
			r.queue.waitForRoom(ctx)
		} else if time.Since(due) > units.session.lag {
			due = time.Now() // the process or the disk has stood still, and a rush would only be dropped
		} else {
			_ = wait.Sleep(ctx, time.Until(due))
		}
		r.reportUp(units.session.stream)
		packets.delayTimestamp(packet)
		r.queue.put(units.wrap(packet, damage))
	}
	return next, ctx.Err()
}

// awaitSnapshot puts off the next request for a still until fps wants its picture.
func (r *receiver) awaitSnapshot(ctx context.Context, next *round) error {
	// retuneCheck is how soon another fps is noticed.
	const retuneCheck = 100 * time.Millisecond
	for waited := time.Duration(0); ctx.Err() == nil; {
		next.pause = max(waited, r.snapshotPeriod()-next.still)
		left := time.Until(next.due.Add(next.pause))
		if !r.Realtime || left <= retuneCheck {
			next.due = next.due.Add(next.pause)
			if r.Realtime {
				return wait.Sleep(ctx, left)
			}
			break
		}
		_ = wait.Sleep(ctx, retuneCheck)
		waited = max(0, min(next.pause, time.Since(next.due)))
	}
	return ctx.Err()
}

// snapshotPeriod is zero where the sampler needs every frame.
func (r *receiver) snapshotPeriod() time.Duration {
	spec := &r.shared.settings.Load().Sample
	if spec.Rate == nil || spec.ClipLength > 0 {
		return 0
	}
	rate, _ := spec.Rate.Float64()
	return time.Duration(math.Ceil(min(1/rate, demux.MaxSeconds) * float64(time.Second)))
}

func (r *receiver) reopen(source *demux.Input) (*libav.Demuxer, error) {
	if r.Location.IsHTTP() {
		source.Timeout = r.shared.settings.Load().Timeout
	}
	return source.Refetch()
}
