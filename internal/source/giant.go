package source

import (
	"cmp"
	"context"
	"errors"
	"io"
	"iter"
	"time"

	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/sample"
	"github.com/framepipe/framepipe/internal/source/still"
)

// giantReader reads a still that is too large for libavcodec, as a video of one frame.
type giantReader struct {
	*still.Giant
	group uintptr
	rate  frame.Ratio
	spec  sample.Spec

	// picks may repeat the frame. skipped is why there are none, if the sampler leaves the input out.
	picks   iter.Seq[sample.Pick]
	skipped error
	queue   <-chan sample.Pick
	stop    context.CancelFunc
	// next is the pick that is due if more is set, and given counts those before it.
	next  sample.Pick
	more  bool
	given int64
	// picture is held only while there are more picks, so that the next stage can free it.
	picture *frame.Picture
}

// openGiant returns nil unless the location is such a still.
func openGiant(s Settings, host Host) (reader, error) {
	if s.IsLive() {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), s.Timeout)
	defer cancel()
	giant, err := still.Examine(ctx, string(s.Location))
	if giant == nil || err != nil {
		return nil, err
	} else if s.Stream > 0 {
		return nil, libav.NoStream{Wanted: s.Stream, Count: 1}
	} else if err := giant.Choose(host.NewStage(s.Request)); err != nil {
		return nil, err
	}
	g := &giantReader{Giant: giant, group: host.Group, rate: giant.Video().Rate, stop: func() {}}
	if err := g.Select(s.spec()); err != nil {
		g.Close()
		return nil, err
	}
	return g, nil
}

func (g *giantReader) Select(spec sample.Spec) (err error) {
	g.spec, g.skipped = spec, nil
	if g.picks, err = g.spec.Picks(oneFrame{g.rate}); err != nil {
		g.picks = func(func(sample.Pick) bool) {}
	}
	if errors.Is(err, sample.ErrSkipped) {
		g.skipped, err = err, nil
	}
	return cmp.Or(err, g.Seek(0))
}

func (g *giantReader) Count(context.Context) (int64, error) { return sample.Count(g.picks), nil }

func (g *giantReader) Next(ctx context.Context) (_ sample.Frame, err error) {
	if !g.more {
		return sample.Frame{}, cmp.Or(g.skipped, io.EOF)
	}
	if g.picture == nil {
		if g.picture, err = g.Read(ctx, g.group); err != nil {
			return sample.Frame{}, err
		}
	}
	f := sample.Frame{Identity: g.spec.Identify(g.next, 0), Picture: g.picture.Retain(), Video: g.Video(), PTS: g.pts()}
	f.Video.Rate = g.spec.SampledRate(g.rate)
	f.Duration = cmp.Or(f.Video.Rate, g.rate).Period()
	g.advance()
	if !g.more {
		g.releasePicture()
	}
	return f, nil
}

// pts is that of the pick that is due.
func (g *giantReader) pts() time.Duration {
	if !g.spec.Reorders() {
		return 0
	}
	return g.lengthOf(g.given)
}

func (g *giantReader) lengthOf(frames int64) time.Duration {
	if g.spec.ClipRate != nil {
		return g.spec.ClipTime(frames)
	}
	return time.Duration(frames) * g.rate.Period()
}

func (g *giantReader) advance() {
	g.next, g.more = <-g.queue
	g.given++
}

func (g *giantReader) releasePicture() {
	if g.picture != nil {
		g.picture.Release()
		g.picture = nil
	}
}

func (g *giantReader) Seek(to time.Duration) error {
	g.stop()
	g.queue, g.stop = pull(g.picks)
	g.next, g.more = <-g.queue
	for g.given = 0; g.more && g.pts() < to-frame.TimeTolerance; {
		g.advance()
	}
	return nil
}

// pull stands in for iter.Pull, which cannot move between threads that are locked, as GStreamer's are.
func pull(picks iter.Seq[sample.Pick]) (<-chan sample.Pick, context.CancelFunc) {
	ctx, stop := context.WithCancel(context.Background())
	queue := make(chan sample.Pick)
	go func() {
		defer close(queue)
		for pick := range picks {
			select {
			case queue <- pick:
			case <-ctx.Done():
				return
			}
		}
	}()
	return queue, stop
}

func (g *giantReader) Duration() time.Duration {
	return g.lengthOf(int64(max(1, g.spec.ClipLength)))
}

func (g *giantReader) Packets() int64 { return 0 }

func (g *giantReader) Close() {
	g.stop()
	g.releasePicture()
	g.Giant.Close()
}

// oneFrame is a still's timeline.
type oneFrame struct{ rate frame.Ratio }

func (oneFrame) At(index int64) (sample.Timing, bool) { return sample.Timing{Key: true}, index == 0 }
func (oneFrame) Known() int64                         { return 1 }
func (o oneFrame) End() int64                         { return int64(o.rate.Den) }
func (o oneFrame) TicksPerSecond() int64              { return int64(o.rate.Num) }
