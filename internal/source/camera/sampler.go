package camera

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/sample"
	"github.com/framepipe/framepipe/internal/source/demux"
)

// sampler chooses among live frames, and holds those that wait for the rest of their clips.
type sampler struct {
	rules sample.Live
	clips sample.Clips
	held  []sample.Frame
	ready []sample.Frame
	// clip is the next clip's number.
	clip int64
	// pts is the lowest PTS that the next frame may have. The frames of clips are laid end to end: paced of them have been
	// given since pacedFrom.
	pts, pacedFrom time.Duration
	paced          int64
}

func errClipTooLarge() error {
	return fmt.Errorf("the clips of a live input may hold %d MB of frames, and these need more; lower clip-length or clip-stride", budget.clipFrames>>20)
}

// offer takes ownership of a frame. It returns io.EOF for one that is past the end.
func (s *sampler) offer(spec *sample.Spec, f decodedFrame) error {
	verdict := s.rules.Judge(spec, f.Index, f.Time, f.key)
	chosen := verdict == sample.Chosen && !f.unwanted
	if verdict == sample.Ended {
		f.Picture.Release()
		return io.EOF
	}
	if !f.seamless || spec.ClipLength == 0 {
		s.clips.Break()
	}
	switch {
	case spec.ClipLength > 0 && verdict != sample.Outside:
		s.held = append(s.held, f.Frame)
		s.giveClip(s.clips.Add(spec, f.Index, chosen))
	case chosen:
		f.PTS, f.Video.Rate = max(f.Time, s.pts), spec.SampledRate(f.Video.Rate)
		s.ready, s.pts, s.paced = append(s.ready, f.Frame), f.PTS+1, 0
	default:
		f.Picture.Release()
	}
	return s.trim()
}

// trim releases the frames that no clip needs.
func (s *sampler) trim() error {
	bytes := 0
	s.held = slices.DeleteFunc(s.held, func(f sample.Frame) bool {
		if !s.clips.Needs(f.Index) {
			f.Picture.Release()
			return true
		}
		bytes += f.Picture.Layout(1, 1).Size
		return false
	})
	if bytes > budget.clipFrames {
		return errClipTooLarge()
	}
	return nil
}

func (s *sampler) giveClip(indices []int64) {
	for _, index := range indices {
		at, _ := slices.BinarySearchFunc(s.held, index, func(f sample.Frame, index int64) int { return cmp.Compare(f.Index, index) })
		f := s.held[at]
		rate := cmp.Or(f.Video.Rate, frame.Ratio{Num: 25, Den: 1})
		after := func(frames int64) time.Duration {
			return s.pacedFrom + time.Duration(demux.Scale(frames*int64(rate.Den), int64(time.Second), int64(rate.Num)))
		}
		if after(s.paced) != s.pts {
			s.pacedFrom, s.paced = s.pts, 0
		}
		f.Picture, f.Clip, f.Clipped, f.PTS = f.Picture.Retain(), s.clip, true, s.pts
		s.ready, s.pts, s.paced = append(s.ready, f), after(s.paced+1), s.paced+1
	}
	if indices != nil {
		s.clip++
	}
}

// finish gives the clip of a video that has ended too soon for a whole one, and returns what follows it.
func (s *sampler) finish(spec *sample.Spec, cause error) error {
	if !errors.Is(cause, io.EOF) || spec.ClipLength == 0 {
		return cause
	}
	clip, err := s.clips.Finish(spec)
	s.giveClip(clip)
	return cmp.Or(err, cause)
}

// take gives up the next frame.
func (s *sampler) take() (f sample.Frame, found bool) {
	if len(s.ready) == 0 {
		return f, false
	}
	f, s.ready = s.ready[0], s.ready[1:]
	return f, true
}

func (s *sampler) close() {
	for _, f := range slices.Concat(s.held, s.ready) {
		f.Picture.Release()
	}
}
