package output

import (
	"fmt"
	"sync/atomic"
	"time"
)

// allowance lets something be said only a few times an hour.
type allowance struct {
	since time.Time
	used  int
}

func (a *allowance) take(perHour int) bool {
	if time.Since(a.since) > time.Hour {
		*a = allowance{since: time.Now()}
	}
	a.used++
	return a.used <= perHour
}

// A disk that is all but full fails and recovers with every other frame.
const outagesPerHour = 10

// notices decides what the user is told of a location. Each method returns the
// words, or nothing.
type notices struct {
	// problem is why the latest frame was dropped, and may be read at any time.
	problem atomic.Pointer[string]
	// lost counts the frames of this outage, and told says that it was announced.
	lost                          int64
	told                          bool
	outages, clashes, undeletable allowance
}

func (n *notices) failed(err error, frames int64) string {
	problem := err.Error()
	n.problem.Store(&problem)
	if n.lost += frames; n.told || !n.outages.take(outagesPerHour) {
		return ""
	}
	if n.told = true; isFull(err) {
		return problem + "; frames are dropped until there is room: free some, or lower max-age or max-bytes"
	}
	return problem + "; frames are dropped until it can be written again"
}

func (n *notices) taken(path string) string {
	problem := path + " exists already"
	if n.problem.Store(&problem); !n.clashes.take(1) {
		return ""
	}
	return problem + ", so the frame is dropped, as others like it will be; put {n} or a finer {utc} in the location, or set update to replace files"
}

func (n *notices) written(path string) (text string) {
	if n.told {
		text = fmt.Sprintf("writing has resumed with %s; frames dropped meanwhile: %d", path, n.lost)
	}
	n.problem.Store(nil)
	n.lost, n.told = 0, false
	return text
}

func (n *notices) retentionFailed(err error) string {
	if err == nil || !n.undeletable.take(1) {
		return ""
	}
	return "max-age and max-bytes may be exceeded: " + err.Error()
}
