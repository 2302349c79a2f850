package decode

import (
	"time"

	"github.com/framepipe/framepipe/internal/decode/libav"
	"github.com/framepipe/framepipe/internal/frame"
)

// clock turns frames' timestamps into rising times since frame 0. A missing or
// backward timestamp becomes the previous time plus one frame.
type clock struct {
	step     time.Duration
	previous time.Duration
	// origin is the timestamp of time zero. A backward jump moves it, so that
	// later times go on from there.
	origin libav.Timestamp
}

func newClock(rate frame.Ratio) clock {
	if !rate.Known() {
		rate = frame.Ratio{Num: 25, Den: 1} // FFmpeg's guess too
	}
	return clock{step: rate.Period(), previous: -rate.Period()}
}

func (c *clock) next(stamp libav.Timestamp) time.Duration {
	now := c.previous + c.step
	switch {
	case !stamp.Known:
	case c.origin.Known && stamp.Time-c.origin.Time > c.previous:
		now = stamp.Time - c.origin.Time
	default:
		c.origin = libav.Timestamp{Time: stamp.Time - now, Known: true}
	}
	c.previous = now
	return now
}
