package sample

import (
	"errors"
	"fmt"
	"iter"
)

// Pick is one frame to give out.
type Pick struct {
	Index int64
	// Clip numbers the clips, and Position the frames of one, both from 0. No later
	// pick has a lower Index than one at Position 0.
	Clip     int64
	Position int
}

// ErrSkipped marks an input that is too short, and that Short says to leave out.
var ErrSkipped = errors.New("skipped")

// Picks returns the frames that the Spec chooses from a timeline, in the order
// in which they are given out.
func (s *Spec) Picks(t Timeline) (iter.Seq[Pick], error) {
	w := newWindow(t, s.start(), s.End)
	length, stride := max(1, s.ClipLength), int64(max(1, s.ClipStride))
	reach := int64(length-1) * stride
	if s.ClipLength > 0 {
		if frames := w.size(reach + 1); frames <= reach {
			if err := s.tooFew(frames, fmt.Sprintf("a clip spans %d", reach+1)); err != nil {
				return nil, err
			}
		}
	}
	chosen, err := s.choose(w)
	if err != nil {
		return nil, err
	}
	return func(yield func(Pick) bool) {
		var clip int64
		last := w.first
		for start := range chosen {
			for last = max(last, start); last < start+reach && w.holds(last+1); {
				last++
			}
			index := max(w.first, min(start, last-reach))
			for position := range length {
				if !yield(Pick{index, clip, position}) {
					return
				}
				if index+stride <= last {
					index += stride
				} else if s.Short != Repeat {
					break
				}
			}
			if s.ClipLength > 0 {
				clip++
			}
		}
	}, nil
}

// tooFew returns nil if Short says to go on with the frames that there are.
func (s *Spec) tooFew(frames int64, need string) error {
	where := "the video has"
	if s.Start != nil || s.End != nil {
		where = "from start to end the video has"
	}
	switch s.Short {
	case Skip:
		return fmt.Errorf("%w: %s %s, and %s", ErrSkipped, where, framesText(frames), need)
	case Fail:
		return fmt.Errorf("%s %s, and %s", where, framesText(frames), need)
	default:
		return nil
	}
}

func framesText(n int64) string {
	if n == 1 {
		return "1 frame"
	}
	return fmt.Sprintf("%d frames", n)
}
