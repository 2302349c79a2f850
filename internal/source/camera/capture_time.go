package camera

import (
	"context"
	"time"

	"github.com/framepipe/framepipe/internal/wait"
)

// captureClock estimates when a camera's frames were captured. That is when they arrived, unless they were held up and
// came in a burst. Those are dated back, so that they are as far apart as their timestamps say.
//
// A date is never after the arrival, and is always drawn towards it, so it cannot drift.
type captureClock struct {
	// These are the last frame's.
	captured, arrival time.Time
	time              time.Duration
}

// A camera's clock is taken to be slow by at most one part in clockSlack.
const clockSlack = 1000

func (d *captureClock) date(s *session, arrival time.Time, at time.Duration, seamless bool) time.Time {
	captured, step := arrival, at-d.time
	switch playedOut := s.playedOut.Load(); {
	case seamless && s.segmented:
		captured = d.captured.Add(step + step/clockSlack)
	case seamless:
		// Frames that come slower than they play close the gap to their arrival. Those of a burst do not.
		captured = d.captured.Add(step + max(0, min(step, arrival.Sub(d.arrival))))
	case playedOut != nil:
		// The newest segment has been listed for up to its own length, and took as long to film.
		captured = later(arrival.Add(-2*playedOut.Sub(arrival)), d.captured.Add(time.Millisecond))
	}
	captured = later(captured, arrival.Add(-2*s.lag))
	if captured.After(arrival) {
		captured = arrival
	}
	// The date is reckoned from the arrival, to follow a wall clock that is set.
	*d = captureClock{arrival.Add(captured.Sub(arrival)), arrival, at}
	return d.captured
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// awaitSegment waits until a playlist's first segment has arrived whole, since its length is needed to date its frames.
func (s *session) awaitSegment(ctx context.Context) error {
	const quiet, mostWaits = 200 * time.Millisecond, 10
	var before *time.Time
	for waits := 0; waits < mostWaits && s.playedOut.Load() != before; waits++ {
		before = s.playedOut.Load()
		if err := wait.Sleep(ctx, quiet); err != nil {
			return err
		}
	}
	return nil
}
