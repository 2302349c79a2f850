package camera

import (
	"time"

	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/source/demux"
)

// maxLeap is how much further than the wall clock a camera's timestamps may go in one step.
const maxLeap = 10 * time.Second

// timeline gives frames indices and times that rise across sessions.
type timeline struct {
	// index is the next frame's, and skipped counts those since the last that had no time.
	index, skipped int64

	session *session
	clock   demux.Clock
	// base is the time of the clock's tick 0. While opening is set, the next frame decides it.
	base    time.Duration
	opening bool

	// The last frame's time, when it leaves the screen, and when it came.
	time, end time.Duration
	arrival   time.Time
}

func (t *timeline) open(s *session) {
	t.session, t.opening, t.clock = s, true, demux.NewClock(s.timeBase, s.stream.Video.Rate)
}

// skip leaves a gap in the indices.
func (t *timeline) skip(frames int64) { t.index, t.skipped = t.index+frames, t.skipped+frames }

// place numbers a unit's frame. It is seamless if no time was lost before it.
func (t *timeline) place(u *unit) (index int64, at time.Duration, seamless bool) {
	c, waited := &t.clock, u.arrival.Sub(t.arrival)
	if u.Stamp == libav.NoTimestamp && !t.opening {
		c.Skip(t.skipped)
	}
	ticks := c.Next(u.Stamp)
	if !t.opening && t.session.pace == pacedByCamera && t.skipped == 0 && t.base+c.Duration(ticks)-t.time > waited+maxLeap {
		t.open(t.session)
		ticks = c.Next(u.Stamp)
	}
	seamless = !t.opening || t.session.follows
	switch {
	case !t.opening || t.arrival.IsZero():
	case t.session.follows && (t.skipped == 0 || t.session.pace == pacedByReader):
		t.base = t.end + t.session.pause + c.Duration(t.skipped*c.PerFrame)
	default:
		t.base = max(t.end, t.time+waited)
	}
	length, _ := c.Ticks(u.Packet.Duration)
	t.time, t.end = t.base+c.Duration(ticks), t.base+c.Duration(ticks+c.PerFrame)
	if t.session.pace != pacedByCamera {
		t.end = t.base + c.Duration(ticks+max(length, c.PerFrame))
	}
	t.index, t.skipped, t.opening, t.arrival = t.index+1, 0, false, u.arrival
	return t.index - 1, t.time, seamless
}
