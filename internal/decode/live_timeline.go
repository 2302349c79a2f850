package decode

import (
	"time"

	"github.com/framepipe/framepipe/internal/codec/libav"
)

// maxLeap is how much further than the wall clock a camera's stamps may go in one step.
const maxLeap = 10 * time.Second

// liveTimeline gives frames indices and times that rise across sessions.
type liveTimeline struct {
	// index is the next frame's, and skipped counts those since the last that had no time.
	index, skipped int64

	session *session
	clock   clock
	// base is the time of the clock's tick 0. It is settled by the next frame while opening is set.
	base    time.Duration
	opening bool

	// The last frame's time, when it leaves the screen, and when it came.
	time, end time.Duration
	arrival   time.Time
}

func (t *liveTimeline) open(s *session) {
	t.session, t.opening, t.clock = s, true, newClock(s.timeBase, s.stream.Video.Rate)
}

// skip leaves a gap in the indices.
func (t *liveTimeline) skip(frames int64) { t.index, t.skipped = t.index+frames, t.skipped+frames }

// place numbers a unit's frame. It is seamless if no time was lost before it.
func (t *liveTimeline) place(u *unit) (index int64, at time.Duration, seamless bool) {
	c, waited := &t.clock, u.arrival.Sub(t.arrival)
	if u.stamp == libav.NoTimestamp && !t.opening {
		c.previous += t.skipped * c.perFrame
	}
	ticks := c.next(u.stamp)
	if !t.opening && t.session.pace == byCamera && t.skipped == 0 && t.base+c.duration(ticks)-t.time > waited+maxLeap {
		t.open(t.session)
		ticks = c.next(u.stamp)
	}
	seamless = !t.opening || t.session.follows
	switch {
	case !t.opening || t.arrival.IsZero():
	case t.session.follows && (t.skipped == 0 || t.session.pace == byReader):
		t.base = t.end + t.session.pause + c.duration(t.skipped*c.perFrame)
	default:
		t.base = max(t.end, t.time+waited)
	}
	length, _ := c.ticks(u.packet.Duration)
	t.time, t.end = t.base+c.duration(ticks), t.base+c.duration(ticks+c.perFrame)
	if t.session.pace != byCamera {
		t.end = t.base + c.duration(ticks+max(length, c.perFrame))
	}
	t.index, t.skipped, t.opening, t.arrival = t.index+1, 0, false, u.arrival
	return t.index - 1, t.time, seamless
}
