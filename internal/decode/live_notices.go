package decode

import (
	"fmt"
	"time"
)

// warningsPerHour bounds what is said of a source that keeps coming and going.
const warningsPerHour = 10

// allowance counts the warnings of the hour that began at since.
type allowance struct {
	since time.Time
	used  int
}

// warnSparingly reports whether the hour had room for the warning.
func (s *shared) warnSparingly(text string) bool {
	s.speaking.Lock()
	if time.Since(s.warnings.since) > time.Hour {
		s.warnings = allowance{since: time.Now()}
	}
	s.warnings.used++
	left := warningsPerHour - s.warnings.used
	s.speaking.Unlock()
	if left < 0 {
		return false
	} else if left == 0 {
		text += "; further outages go unreported for up to an hour"
	}
	s.say(Listener.Warn, text)
	return true
}

const awaitingKey = "waiting for a key frame"

// keyWait tells of packets that come for longer than the timeout, and cannot be decoded
// for want of a key frame. Reconnecting would not bring one sooner.
type keyWait struct {
	since time.Time
	told  bool
}

// passOver is for each such packet.
func (w *keyWait) passOver(s *shared, arrival time.Time) {
	if w.since.IsZero() {
		w.since = arrival
	}
	timeout := s.tuning.Load().Timeout
	if arrival.Sub(w.since) < timeout {
		return
	}
	s.update(func(state *LiveState) { state.Problem = awaitingKey })
	if !w.told {
		w.told = true
		s.warnSparingly(fmt.Sprintf("%s: video has come for %g s without one; shorten the camera's key frame interval, or raise timeout", awaitingKey, timeout.Seconds()))
	}
}

func (w *keyWait) end(s *shared) {
	if w.told {
		s.update(func(state *LiveState) {
			if state.Problem == awaitingKey {
				state.Problem = ""
			}
		})
	}
	*w = keyWait{}
}
