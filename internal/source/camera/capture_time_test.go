package camera

import (
	"testing"
	"time"
)

const frameLength = 40 * time.Millisecond

// dateAll gives check each frame's date and arrival, counted from the first frame's filming.
func dateAll(s *session, frames int, arrives func(at time.Duration) time.Duration, check func(at, captured, arrival time.Duration)) {
	var d captureClock
	start := time.Now()
	if s.segmented {
		s.playedOut.Store(new(start.Add(arrives(0) + 6*time.Second)))
	}
	for i := range frames {
		at := time.Duration(i) * frameLength
		check(at, d.date(s, start.Add(arrives(at)), at, i > 0).Sub(start), arrives(at))
	}
}

func TestABurstIsDatedByItsTimes(t *testing.T) {
	hiccup := func(at time.Duration) time.Duration {
		if at > time.Second {
			return max(at, 5*time.Second)
		}
		return at
	}
	dateAll(&session{lag: budget.lag}, 200, hiccup, func(at, captured, arrival time.Duration) {
		if captured > arrival || (captured-at).Abs() > frameLength {
			t.Fatalf("the frame of %v came at %v, and is dated %v", at, arrival, captured)
		}
	})
}

func TestDatesDoNotDrift(t *testing.T) {
	const day, segment = 24 * time.Hour, 6 * time.Second
	// The camera's clock gains or loses 100 parts in a million.
	for _, skew := range []time.Duration{-10000, 10000} {
		steady := func(at time.Duration) time.Duration { return at + at/skew }
		dateAll(&session{lag: budget.lag}, int(day/frameLength), steady, func(_, captured, arrival time.Duration) {
			if captured != arrival {
				t.Fatalf("a steady frame came at %v, and is dated %v", arrival, captured)
			}
		})
		last := -day
		segments := func(at time.Duration) time.Duration { return steady(at.Truncate(segment) + segment) }
		dateAll(&session{lag: budget.playlistLag, segmented: true}, int(day/frameLength), segments, func(at, captured, arrival time.Duration) {
			if captured > arrival || captured-last < frameLength/2 || (captured-steady(at)).Abs() > segment+frameLength {
				t.Fatalf("the frame of %v came at %v, and is dated %v, after %v", at, arrival, captured, last)
			}
			last = captured
		})
	}
}
