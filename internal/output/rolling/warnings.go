package rolling

import (
	"errors"
	"fmt"
	"sync/atomic"
	"syscall"
	"time"
)

// rateLimit allows a warning only a few times an hour.
type rateLimit struct {
	since time.Time
	used  int
}

func (r *rateLimit) allow(perHour int) bool {
	if time.Since(r.since) > time.Hour {
		*r = rateLimit{since: time.Now()}
	}
	r.used++
	return r.used <= perHour
}

// outagesPerHour limits warnings, since a disk that is nearly full fails and recovers with every other frame.
const outagesPerHour = 10

// warnings decides what the user is told about a location. Each method returns the text of a warning, or "".
type warnings struct {
	// problem is why the latest frame was dropped. It may be read without the location's lock.
	problem atomic.Pointer[string]
	// lost counts the frames dropped in this outage, and announced says that there was a warning of it.
	lost                          int64
	announced                     bool
	outages, clashes, undeletable rateLimit
}

func isFull(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }

func (w *warnings) failed(err error, frames int64) string {
	problem := err.Error()
	w.problem.Store(&problem)
	w.lost += frames
	if w.announced || !w.outages.allow(outagesPerHour) {
		return ""
	}
	w.announced = true
	if isFull(err) {
		return problem + "; frames are dropped until there is room: free some, or lower max-age or max-bytes"
	}
	return problem + "; frames are dropped until it can be written again"
}

func (w *warnings) taken(path string) string {
	problem := path + " exists already"
	w.problem.Store(&problem)
	if !w.clashes.allow(1) {
		return ""
	}
	return problem + ", so the frame is dropped, as others like it will be; put {n} or a finer {utc} in the location, or set update to replace files"
}

func (w *warnings) written(path string) (text string) {
	if w.announced {
		text = fmt.Sprintf("writing has resumed with %s; frames dropped meanwhile: %d", path, w.lost)
	}
	w.problem.Store(nil)
	w.lost, w.announced = 0, false
	return text
}

func (w *warnings) retentionFailed(err error) string {
	if err == nil || !w.undeletable.allow(1) {
		return ""
	}
	return "max-age and max-bytes may be exceeded: " + err.Error()
}
