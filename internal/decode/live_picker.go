package decode

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/sample"
)

// picker samples live frames, and holds those that wait for their clips.
type picker struct {
	sampler sample.Live
	clips   sample.Clips
	held    []Frame
	ready   []Frame
	// clip is the next clip's number.
	clip int64
	// pts is the lowest that the next frame may have, and pacedFrom and paced count off
	// the frames of clips from such a one.
	pts, pacedFrom time.Duration
	paced          int64
}

func errClipTooLarge() error {
	return fmt.Errorf("the clips of a live input may hold %d MB of frames, and these need more; lower clip-length or clip-stride", liveBudget.clipFrames>>20)
}

// offer takes over a frame. It returns io.EOF for one that is past the end.
func (p *picker) offer(spec *sample.Spec, f liveFrame) error {
	verdict := p.sampler.Judge(spec, f.Index, f.Time, f.key)
	chosen := verdict == sample.Chosen && !f.passed
	if verdict == sample.Ended {
		f.Picture.Release()
		return io.EOF
	}
	if !f.seamless || spec.ClipLength == 0 {
		p.clips.Break()
	}
	switch {
	case spec.ClipLength > 0 && verdict != sample.Outside:
		p.held = append(p.held, f.Frame)
		p.giveClip(p.clips.Add(spec, f.Index, chosen))
	case chosen:
		f.PTS, f.Video.Rate = max(f.Time, p.pts), spec.SampledRate(f.Video.Rate)
		p.ready, p.pts, p.paced = append(p.ready, f.Frame), f.PTS+1, 0
	default:
		f.Picture.Release()
	}
	return p.trim()
}

// trim releases the frames that no clip needs.
func (p *picker) trim() error {
	bytes := 0
	p.held = slices.DeleteFunc(p.held, func(f Frame) bool {
		if !p.clips.Needs(f.Index) {
			f.Picture.Release()
			return true
		}
		bytes += f.Picture.Layout(1, 1).Size
		return false
	})
	if bytes > liveBudget.clipFrames {
		return errClipTooLarge()
	}
	return nil
}

func (p *picker) giveClip(indices []int64) {
	for _, index := range indices {
		at, _ := slices.BinarySearchFunc(p.held, index, func(f Frame, index int64) int { return cmp.Compare(f.Index, index) })
		f := p.held[at]
		rate := cmp.Or(f.Video.Rate, frame.Ratio{Num: 25, Den: 1})
		after := func(frames int64) time.Duration {
			return p.pacedFrom + time.Duration(scale(frames*int64(rate.Den), int64(time.Second), int64(rate.Num)))
		}
		if after(p.paced) != p.pts {
			p.pacedFrom, p.paced = p.pts, 0
		}
		f.Picture, f.Clip, f.Clipped, f.PTS = f.Picture.Retain(), p.clip, true, p.pts
		p.ready, p.pts, p.paced = append(p.ready, f), after(p.paced+1), p.paced+1
	}
	if indices != nil {
		p.clip++
	}
}

// finish gives the clip of a video that has ended too soon for a whole one, and returns what follows it.
func (p *picker) finish(spec *sample.Spec, cause error) error {
	if !errors.Is(cause, io.EOF) || spec.ClipLength == 0 {
		return cause
	}
	clip, err := p.clips.Finish(spec)
	p.giveClip(clip)
	return cmp.Or(err, cause)
}

// take gives up the next frame.
func (p *picker) take() (f Frame, found bool) {
	if len(p.ready) == 0 {
		return f, false
	}
	f, p.ready = p.ready[0], p.ready[1:]
	return f, true
}

func (p *picker) close() {
	for _, f := range slices.Concat(p.held, p.ready) {
		f.Picture.Release()
	}
}
