package sample

import (
	"errors"
	"fmt"
	"math/big"
	"time"
)

// CheckLive refuses the samplers that need the whole video.
func (s *Spec) CheckLive() error {
	switch {
	case s.MaxFrames > 0:
		return errors.New("max-frames needs a video of known length, and this input is live; use end to stop it")
	case s.ClipRate != nil:
		return errors.New("clip-fps works only on files, and this input is live; use clip-stride")
	case s.needsLength():
		return fmt.Errorf("%s needs a video of known length, and this input is live; use every, fps or keyframes, with start and end", s.samplers()[0])
	}
	return nil
}

// Verdict is what becomes of a live frame.
type Verdict int

// The verdicts. Outside is before the start, and Ended at or after the end.
const (
	Outside Verdict = iota
	Skipped
	Chosen
	Ended
)

// Live chooses among frames as they come, by the rules of Picks. What it remembers
// does not depend on the sampler, so the Spec may change between any two frames and
// the phase is kept. The zero value is ready for use.
type Live struct {
	// first is the index of the first frame from the start on, once begun is set.
	first int64
	begun bool
	// previous is the time of the last frame.
	previous time.Duration
}

// Judge takes the next frame. Indices and times rise, and may have gaps.
func (l *Live) Judge(s *Spec, index int64, at time.Duration, key bool) Verdict {
	previous, opens := l.previous, !l.begun
	l.previous = at
	switch {
	case s.End != nil && reached(at).Cmp(s.End) >= 0:
		return Ended
	case s.Start != nil && reached(at).Cmp(s.Start) < 0:
		l.begun = false
		return Outside
	case opens:
		l.first, l.begun = index, true
	}
	chosen := (index-l.first)%int64(max(1, s.Every)) == 0 && (key || !s.Keyframes)
	if s.Rate != nil && !opens {
		chosen = s.lastDue(at).Cmp(s.lastDue(previous)) > 0
	}
	if chosen {
		return Chosen
	}
	return Skipped
}

// reached is the latest time, in seconds, that a frame counts as being at. The half
// nanosecond makes up for the rounding of the frame's own.
func reached(at time.Duration) *big.Rat {
	seconds := big.NewRat(2*int64(at)+1, 2*int64(time.Second))
	return seconds.Add(seconds, tolerance)
}

// lastDue is the highest k for which start + k/Rate has been reached.
func (s *Spec) lastDue(at time.Duration) *big.Int {
	since := reached(at)
	return floor(since.Sub(since, s.start()).Mul(since, s.Rate))
}
