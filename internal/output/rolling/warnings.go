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

// warnings decides what the user is told about a location. The location's lock guards it.
type warnings struct {
	// problem is why the latest frame was dropped. It may be read without the location's lock.
	problem atomic.Pointer[string]
	// lost counts the frames dropped in this outage, and announced says that there was a warning of it.
	lost                          int64
	announced                     bool
	outages, clashes, undeletable rateLimit
	// pending are the warnings that a writer will give once it has released the lock.
	pending []string
}

func isFull(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }

func (w *warnings) failed(err error, frames int64) {
	problem, until := err.Error(), "it can be written again"
	w.problem.Store(&problem)
	w.lost += frames
	if isFull(err) {
		until = "there is room: free some, or lower max-age or max-bytes"
	}
	if !w.announced && w.outages.allow(outagesPerHour) {
		w.announced = true
		w.pending = append(w.pending, problem+"; frames are dropped until "+until)
	}
}

func (w *warnings) taken(path string) {
	const remedy = "put {n} or a finer {utc} in the location, or set update to replace files"
	problem := path + " exists already"
	w.problem.Store(&problem)
	if w.clashes.allow(1) {
		w.pending = append(w.pending, problem+", so the frame is dropped, as others like it will be; "+remedy)
	}
}

func (w *warnings) written(path string) {
	if w.announced {
		w.pending = append(w.pending, fmt.Sprintf("writing has resumed with %s; frames dropped meanwhile: %d", path, w.lost))
	}
	w.problem.Store(nil)
	w.lost, w.announced = 0, false
}

// retentionFailed does not let warnings pile up while no frames come.
func (w *warnings) retentionFailed(err error) {
	if w.pending == nil && w.undeletable.allow(1) {
		w.pending = append(w.pending, "max-age and max-bytes may be exceeded: "+err.Error())
	}
}
