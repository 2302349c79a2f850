package file

import (
	"context"
	"sync"
	"time"

	"github.com/framepipe/framepipe/internal/backend"
)

const maxDurationScan = time.Second

// Duration is the end of the last frame's PTS where that is known, and otherwise what
// the header claims. With no claim, or with a sampler that reorders, the file is scanned if that is
// quick. Zero is unknown.
func (r *Reader) Duration() time.Duration {
	r.scanned.Do(func() {
		if r.duration.Load() == 0 {
			r.duration.CompareAndSwap(0, int64(r.scanDuration()))
		}
	})
	return time.Duration(r.duration.Load())
}

func (r *Reader) resetDuration() {
	r.scanned = sync.Once{}
	r.duration.Store(0)
	if !r.Sample.Reorders() {
		r.duration.Store(int64(r.stream.Duration))
	}
}

// scanDuration works on a reader of its own, as this one may be busy.
func (r *Reader) scanDuration() time.Duration {
	if r.input.IsRemote() {
		return 0
	}
	ctx, cancel := context.WithTimeout(context.Background(), maxDurationScan)
	defer cancel()
	other, err := openToIndex(ctx, string(r.input.Location), backend.NewStage(backend.Request{Choice: backend.CPU}, nil), Options{Stream: r.Stream})
	if err != nil {
		return 0
	}
	defer other.Close()
	if other.indexAll(ctx) != nil {
		return 0
	}
	x := other.index
	if !r.Sample.Reorders() {
		return x.clock.Duration(x.end)
	}
	picks, err := r.Sample.Picks(&timeline{ctx: ctx, index: x})
	if err != nil {
		return 0
	}
	var count int64
	for range picks {
		if count++; ctx.Err() != nil {
			return 0
		}
	}
	return x.clipTime(count)
}

// clipTime lays the frames of a sampler that reorders end to end.
func (x *index) clipTime(ordinal int64) time.Duration {
	return x.clock.Duration(ordinal * x.clock.PerFrame)
}

// learnDuration is for when the planner has ended.
func (r *Reader) learnDuration() {
	if r.Sample.Reorders() {
		r.duration.Store(int64(r.index.clipTime(r.planner.picked)))
	} else if r.index.complete {
		r.duration.Store(int64(r.index.clock.Duration(r.index.end)))
	}
}

// Progress is the share of the file that the frames have reached, by its header's
// claim, or 0 if it makes none.
func (r *Reader) Progress() float64 {
	if r.stream.Duration <= 0 {
		return 0
	}
	return min(1, float64(r.reached.Load())/float64(r.stream.Duration))
}
