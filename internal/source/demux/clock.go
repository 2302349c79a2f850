package demux

import (
	"cmp"
	"math/bits"
	"time"

	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/frame"
)

// With these bounds no sum of ticks overflows, and a time fits a time.Duration.
const (
	MaxSeconds        = 1 << 30
	maxTicksPerSecond = 1 << 32
)

// Clock turns frames' timestamps into rising ticks since frame 0. A missing or
// backward timestamp becomes the previous time plus one frame.
//
// A tick divides both the container's unit and a frame, so times are exact.
type Clock struct {
	PerSecond, perStamp, PerFrame int64

	previous int64
	// The timestamp anchor stands for the time anchored. A backward jump moves both, so that later times go on from there.
	anchor   libav.Timestamp
	anchored int64
}

// NewClock takes the seconds that a timestamp counts, and the frames per second. Either may be unknown.
func NewClock(timeBase, rate frame.Ratio) Clock {
	if !rate.Known() {
		rate = frame.Ratio{Num: 25, Den: 1} // FFmpeg's guess too
	}
	if !timeBase.Known() {
		timeBase = frame.Ratio{Num: rate.Den, Den: rate.Num}
	}
	parts := int64(frame.Ratio{Num: rate.Num, Den: timeBase.Den}.Reduced().Num)
	parts = min(parts, maxTicksPerSecond/int64(timeBase.Den))
	c := Clock{PerSecond: parts * int64(timeBase.Den), perStamp: parts * int64(timeBase.Num), anchor: libav.NoTimestamp}
	c.PerFrame = max(1, min(Scale(c.PerSecond, int64(rate.Den), int64(rate.Num)), 3600*c.PerSecond))
	c.previous = -c.PerFrame
	return c
}

// Skip passes over some frames that have no timestamps.
func (c *Clock) Skip(frames int64) { c.previous += frames * c.PerFrame }

// Next returns the time of the next frame, in ticks.
func (c *Clock) Next(stamp libav.Timestamp) int64 {
	now := c.previous + c.PerFrame
	if stamp != libav.NoTimestamp {
		if since, valid := c.Ticks(int64(stamp - c.anchor)); valid && c.anchor != libav.NoTimestamp && c.anchored+since > c.previous {
			now = c.anchored + since
		}
		c.anchor, c.anchored = stamp, now
	}
	c.previous = now
	return now
}

// Ticks converts a length in the container's unit, unless it is absurd.
func (c *Clock) Ticks(stamps int64) (ticks int64, valid bool) {
	if stamps <= 0 || stamps > (MaxSeconds*c.PerSecond-c.previous)/c.perStamp {
		return 0, false
	}
	return stamps * c.perStamp, true
}

// Duration converts ticks.
func (c *Clock) Duration(ticks int64) time.Duration {
	return time.Duration(Scale(ticks, int64(time.Second), c.PerSecond))
}

// Scale returns n*times/over to the nearest, for a result that fits.
func Scale(n, times, over int64) int64 {
	high, low := bits.Mul64(uint64(n), uint64(times))
	low, carry := bits.Add64(low, uint64(over/2), 0)
	quotient, _ := bits.Div64(high+carry, low, uint64(over))
	return int64(quotient)
}

// Pacer times packets as they are stored.
type Pacer struct {
	clock   Clock
	Reached time.Duration
	// LastLength is how long the last packet lasts.
	LastLength time.Duration
}

// NewPacer returns a pacer at time 0.
func NewPacer(stream *libav.Stream) *Pacer {
	return &Pacer{clock: NewClock(stream.TimeBase, stream.Video.Rate)}
}

// Step returns the time from the last packet to this one.
func (p *Pacer) Step(packet *libav.Packet) time.Duration {
	if packet.Hidden {
		return 0
	}
	before := p.Reached
	length, _ := p.clock.Ticks(packet.Duration)
	p.Reached, p.LastLength = p.clock.Duration(p.clock.Next(packet.Decoded)), p.clock.Duration(cmp.Or(length, p.clock.PerFrame))
	return p.Reached - before
}
