package sample

import (
	"errors"
	"fmt"
	"iter"
	"math/big"
	"time"

	"github.com/framepipe/framepipe/internal/frame"
)

// Pick is one frame to give out.
type Pick struct {
	Index int64
	// Clip numbers the clips, and Position the frames of one, both from 0.
	Clip     int64
	Position int
	// RequestedTime is the time that the frame or its clip answers, where the Spec has a Tolerance.
	RequestedTime time.Duration
}

// Identify returns the identity of a pick's frame, which is shown at that time. It lacks its Input.
func (s *Spec) Identify(pick Pick, at time.Duration) frame.Identity {
	return frame.Identity{
		Index: pick.Index, Time: at, Clip: pick.Clip, Clipped: s.ClipLength > 0, RequestedTime: pick.RequestedTime, Requested: s.Tolerance != nil,
	}
}

// Frame is a frame that has been picked and decoded. Whoever is given it releases the picture.
type Frame struct {
	// Identity lacks its Input.
	frame.Identity
	Picture *frame.Picture
	// Video has the sampled rate, not the stream's.
	Video frame.Video
	// PTS never falls from frame to frame. It is Time, unless the sampler reorders. Duration is zero if unknown.
	PTS, Duration time.Duration
	// Due is when a frame that came at a pace of its own is to be shown. It is zero for any other.
	Due time.Time
}

// ErrSkipped marks an input that is too short, and that Short says to leave out.
var ErrSkipped = errors.New("skipped")

// Picks returns the frames that the Spec chooses from a timeline, in the order
// in which they are given out.
func (s *Spec) Picks(t Timeline) (iter.Seq[Pick], error) {
	frames := newWindow(t, s.start(), s.End)
	clips := s.spacing(frames)
	starts, err := s.starts(clips)
	if err != nil {
		return nil, err
	}
	chosen, err := s.choose(frames, starts)
	if err != nil {
		return nil, err
	}
	kept := s.capped(chosen)
	return func(yield func(Pick) bool) {
		var pick Pick
		for position, start := range kept {
			if s.Tolerance != nil {
				pick.RequestedTime = duration(s.Times[position])
			}
			for pick.Position = range clips.length {
				if index, found := clips.frame(start, pick.Position); found {
					pick.Index = index
				} else if s.Short != Repeat {
					break
				}
				if !yield(pick) {
					return
				}
			}
			if s.ClipLength > 0 {
				pick.Clip++
			}
		}
	}, nil
}

// ClipTime is how long so many frames last at ClipRate, which must be set.
func (s *Spec) ClipTime(frames int64) time.Duration { return duration(s.clipSeconds(frames)) }

// Count is how many picks there are.
func Count(picks iter.Seq[Pick]) (count int64) {
	for range picks {
		count++
	}
	return count
}

// duration rounds to the nearest nanosecond.
func duration(seconds *big.Rat) time.Duration {
	nanoseconds := new(big.Rat).Mul(seconds, big.NewRat(int64(time.Second), 1))
	return time.Duration(bounded(floor(nanoseconds.Add(nanoseconds, big.NewRat(1, 2)))))
}

// tooFew returns nil if Short says to go on with the frames that there are.
func (s *Spec) tooFew(has, need string) error {
	where := "the video has"
	if s.Start != nil || s.End != nil {
		where = "from start to end the video has"
	}
	switch s.Short {
	case Skip:
		return fmt.Errorf("%w: %s %s, and %s", ErrSkipped, where, has, need)
	case Fail:
		return fmt.Errorf("%s %s, and %s", where, has, need)
	default:
		return nil
	}
}

func framesText(n int64) string { return counted(n, "frame") }

func counted(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
