package nvdecsrc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"time"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/gstx"
	"github.com/framepipe/framepipe/internal/sample"
	"github.com/framepipe/framepipe/internal/source/still"
)

// giantSource reads a still that is too large for the usual decoders, as a video of one frame.
type giantSource struct {
	element *gstx.Element
	input   frame.Input
	spec    sample.Spec
	giant   *still.Giant
	rate    frame.Ratio

	// picks are the sampler's, which may repeat the frame. next is the one that is due, if more is set.
	picks iter.Seq[sample.Pick]
	queue <-chan sample.Pick
	stop  context.CancelFunc
	next  sample.Pick
	more  bool
	// given counts the picks before next.
	given int64
	// picture is held only while there are more, so that the next stage can free it.
	picture *frame.Picture
	// warning is due at the end.
	warning string
}

// openGiant returns nil unless the location is a giant's.
func openGiant(element *gstx.Element, s settings) (_ gstx.Source, err error) {
	if s.isLive() {
		return nil, nil
	}
	tuning := s.tuning()
	ctx, cancel := context.WithTimeout(context.Background(), tuning.Timeout)
	defer cancel()
	giant, err := still.Examine(ctx, s.location)
	if giant == nil && err == nil {
		return nil, nil
	}
	g := &giantSource{element: element, input: s.input(), spec: tuning.Sample, giant: giant}
	if err == nil {
		err = g.prepare(s)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", g.input.Source, err)
	}
	return g, nil
}

func (g *giantSource) prepare(s settings) (err error) {
	if s.stream > 0 {
		return fmt.Errorf("there is no video stream %d: the file has 1, counted from 0", s.stream)
	} else if err := g.giant.Choose(g.element.NewStage(s.Request)); err != nil {
		return err
	}
	g.rate, g.warning = g.giant.Video().Rate, noFrameFits
	if g.picks, err = g.spec.Picks(oneFrame{g.rate}); errors.Is(err, sample.ErrSkipped) {
		g.picks, g.warning = func(func(sample.Pick) bool) {}, err.Error()
	} else if err != nil {
		return err
	}
	return g.Seek(0)
}

func (g *giantSource) Next(ctx context.Context) (_ gstx.Frame, err error) {
	if !g.more {
		if g.warning != "" {
			g.element.Warn(g.input.Source + ": " + g.warning)
			g.warning = ""
		}
		return gstx.Frame{}, io.EOF
	}
	if g.picture == nil {
		if g.picture, err = g.giant.Read(ctx, g.element.PipelineID()); err != nil {
			return gstx.Frame{}, fmt.Errorf("%s: %w", g.input.Source, err)
		}
	}
	f := gstx.Frame{Picture: g.picture.Retain(), Video: g.giant.Video(), PTS: g.pts()}
	f.Identity = frame.Identity{Clip: g.next.Clip, Clipped: g.spec.ClipLength > 0, RequestedTime: g.next.RequestedTime, Requested: g.spec.Tolerance != nil}
	f.Video.Rate = g.spec.SampledRate(g.rate)
	f.Duration = cmp.Or(f.Video.Rate, g.rate).Period()
	if g.advance(); !g.more {
		g.drop()
	}
	return f, nil
}

// pts is that of the pick that is due.
func (g *giantSource) pts() time.Duration {
	if !g.spec.Reorders() {
		return 0
	}
	return time.Duration(g.given) * g.rate.Period()
}

func (g *giantSource) advance() {
	g.next, g.more = <-g.queue
	g.given, g.warning = g.given+1, ""
}

func (g *giantSource) drop() {
	if g.picture != nil {
		g.picture.Release()
		g.picture = nil
	}
}

func (g *giantSource) Seek(to time.Duration) error {
	if g.stop != nil {
		g.stop()
	}
	g.queue, g.stop = pull(g.picks)
	g.next, g.more = <-g.queue
	for g.given = 0; g.more && g.pts() < to-frame.TimeTolerance; {
		g.advance()
	}
	return nil
}

// pull stands in for iter.Pull, which cannot move between GStreamer's threads.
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

func (g *giantSource) Input() frame.Input { return g.input }

func (g *giantSource) Start() time.Duration { return 0 }

func (g *giantSource) Duration() time.Duration {
	return time.Duration(max(1, g.spec.ClipLength)) * g.rate.Period()
}

func (g *giantSource) Progress() float64 { return g.giant.Progress() }

func (g *giantSource) Close() {
	g.stop()
	g.drop()
	g.giant.Close()
}

// oneFrame is a still's timeline.
type oneFrame struct{ rate frame.Ratio }

func (oneFrame) At(index int64) (sample.Moment, bool) { return sample.Moment{Key: true}, index == 0 }
func (o oneFrame) End() int64                         { return int64(o.rate.Den) }
func (o oneFrame) TicksPerSecond() int64              { return int64(o.rate.Num) }
