package camera

import (
	"fmt"
	"time"
)

// warningsPerHour bounds what is said of a source that keeps coming and going.
const warningsPerHour = 10

// warningCount counts the warnings of the hour that began at since.
type warningCount struct {
	since time.Time
	used  int
}

// warnLimited reports whether the hour had room for the warning.
func (s *shared) warnLimited(text string) bool {
	s.speaking.Lock()
	if time.Since(s.warnings.since) > time.Hour {
		s.warnings = warningCount{since: time.Now()}
	}
	s.warnings.used++
	left := warningsPerHour - s.warnings.used
	s.speaking.Unlock()
	if left < 0 {
		return false
	} else if left == 0 {
		text += "; further outages go unreported for up to an hour"
	}
	s.say(s.listener.Warn, text)
	return true
}

const awaitingKey = "waiting for a key frame"

// keyWait warns when packets have come for longer than the timeout without a key frame. Reconnecting would not bring one
// sooner.
type keyWait struct {
	since time.Time
	told  bool
}

// notePacket is called for each packet that cannot be decoded for that reason.
func (w *keyWait) notePacket(s *shared, arrival time.Time) {
	if w.since.IsZero() {
		w.since = arrival
	}
	timeout := s.settings.Load().Timeout
	if arrival.Sub(w.since) < timeout {
		return
	}
	s.update(func(state *State) { state.Problem = awaitingKey })
	if !w.told {
		w.told = true
		s.warnLimited(fmt.Sprintf("%s: video has come for %g s without one; shorten the camera's key frame interval, or raise timeout", awaitingKey, timeout.Seconds()))
	}
}

func (w *keyWait) end(s *shared) {
	if w.told {
		s.update(func(state *State) {
			if state.Problem == awaitingKey {
				state.Problem = ""
			}
		})
	}
	*w = keyWait{}
}
