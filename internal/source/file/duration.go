package file

import (
	"context"
	"sync"
	"time"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/sample"
	"github.com/framepipe/framepipe/internal/source/index"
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
		return x.Clock.Duration(x.End)
	}
	picks, err := r.Sample.Picks(x.Timeline(ctx))
	if err != nil {
		return 0
	}
	var count int64
	for range picks {
		count++
		if ctx.Err() != nil {
			return 0
		}
	}
	return clipTime(x, &r.Sample, count)
}

// clipTime lays the frames of a sampler that reorders end to end.
func clipTime(x *index.Index, spec *sample.Spec, ordinal int64) time.Duration {
	if spec.ClipRate != nil {
		return spec.ClipTime(ordinal)
	}
	return x.Clock.Duration(ordinal * x.Clock.PerFrame)
}

// learnDuration notes the exact duration once the planner has ended.
func (r *Reader) learnDuration() {
	if r.Sample.Reorders() {
		r.duration.Store(int64(clipTime(r.index, &r.Sample, r.planner.picked)))
	} else if r.index.Complete {
		r.duration.Store(int64(r.index.Clock.Duration(r.index.End)))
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
