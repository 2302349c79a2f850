package decode

import (
	"math/bits"
	"time"

	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/frame"
)

// With these bounds no sum of ticks overflows, and a time fits a time.Duration.
const maxTicksPerSecond, maxSeconds = 1 << 32, 1 << 30

// clock turns frames' timestamps into rising ticks since frame 0. A missing or
// backward timestamp becomes the previous time plus one frame.
//
// A tick divides both the container's unit and a frame, so times are exact.
type clock struct {
	perSecond, perStamp, perFrame int64

	previous int64
	// anchor is the timestamp of the time anchored. A backward jump moves it, so that
	// later times go on from there.
	anchor   libav.Timestamp
	anchored int64
}

func newClock(timeBase, rate frame.Ratio) clock {
	if !rate.Known() {
		rate = frame.Ratio{Num: 25, Den: 1} // FFmpeg's guess too
	}
	if !timeBase.Known() {
		timeBase = frame.Ratio{Num: rate.Den, Den: rate.Num}
	}
	parts := int64(frame.Ratio{Num: rate.Num, Den: timeBase.Den}.Reduced().Num)
	parts = min(parts, maxTicksPerSecond/int64(timeBase.Den))
	c := clock{perSecond: parts * int64(timeBase.Den), perStamp: parts * int64(timeBase.Num), anchor: libav.NoTimestamp}
	c.perFrame = max(1, min(scale(c.perSecond, int64(rate.Den), int64(rate.Num)), 3600*c.perSecond))
	c.previous = -c.perFrame
	return c
}

func (c *clock) next(stamp libav.Timestamp) int64 {
	now := c.previous + c.perFrame
	if stamp != libav.NoTimestamp {
		if since, valid := c.ticks(int64(stamp - c.anchor)); valid && c.anchor != libav.NoTimestamp && c.anchored+since > c.previous {
			now = c.anchored + since
		}
		c.anchor, c.anchored = stamp, now
	}
	c.previous = now
	return now
}

// ticks converts a length in the container's unit, unless it is absurd.
func (c *clock) ticks(stamps int64) (ticks int64, valid bool) {
	if stamps <= 0 || stamps > (maxSeconds*c.perSecond-c.previous)/c.perStamp {
		return 0, false
	}
	return stamps * c.perStamp, true
}

func (c *clock) duration(ticks int64) time.Duration {
	return time.Duration(scale(ticks, int64(time.Second), c.perSecond))
}

// scale returns n*times/over to the nearest, for a result that fits.
func scale(n, times, over int64) int64 {
	high, low := bits.Mul64(uint64(n), uint64(times))
	low, carry := bits.Add64(low, uint64(over/2), 0)
	quotient, _ := bits.Div64(high+carry, low, uint64(over))
	return int64(quotient)
}
