package sample

import (
	"math"
	"math/big"
	"sort"
	"time"

	"github.com/framepipe/framepipe/internal/frame"
)

// Timing is what a sampler knows of a frame.
type Timing struct {
	// Time is in ticks since frame 0, and rises from frame to frame.
	Time int64
	Key  bool
}

// Timeline is a video's frames. Finding one may take work, so a sampler looks no
// further ahead than it must.
type Timeline interface {
	// At returns a frame, or false for one past the last.
	At(index int64) (Timing, bool)
	// Known is how many frames At can give without work.
	Known() int64
	// End is when the last frame leaves the screen, once At has returned false.
	End() int64
	TicksPerSecond() int64
}

// tolerance is frame.TimeTolerance in seconds.
var tolerance = big.NewRat(int64(frame.TimeTolerance), int64(time.Second))

// window is the part of a timeline from a start to an end.
type window struct {
	Timeline
	// first is the first frame's index, and end the first tick that is left out.
	first, end int64
	// fits, if not nil, leaves out the last frames: those at which no clip can start.
	fits func(index int64) bool
}

func newWindow(t Timeline, start, end *big.Rat) window {
	w := window{Timeline: t, end: math.MaxInt64}
	if end != nil {
		w.end = w.earliest(end)
	}
	w.first = w.search(0, min(w.earliest(start), w.end))
	return w
}

// holds reports whether there is such a frame before the end.
func (w window) holds(index int64) bool {
	m, found := w.At(index)
	return found && m.Time < w.end && (w.fits == nil || w.fits(index))
}

// search is firstFrom for a tick that may be far ahead, and is not after the end.
func (w window) search(index, tick int64) int64 {
	if w.holds(index) {
		from := index
		index += int64(sort.Search(int(w.Known()-from), func(n int) bool {
			m, _ := w.At(from + int64(n))
			return m.Time >= tick
		}))
	}
	index, _ = w.firstFrom(index, tick)
	return index
}

// firstFrom returns the first frame from an index on that is no earlier than a tick.
func (w window) firstFrom(index, tick int64) (int64, bool) {
	for ; w.holds(index); index++ {
		if m, _ := w.At(index); m.Time >= tick {
			return index, true
		}
	}
	return index, false
}

// size counts the frames, up to a limit.
func (w window) size(limit int64) (n int64) {
	for n < limit && w.holds(w.first+n) {
		n++
	}
	return n
}

// earliest is the first tick that counts as at or after a time.
func (w window) earliest(seconds *big.Rat) int64 {
	return -w.ticks(new(big.Rat).Sub(tolerance, seconds))
}

// latest is the last tick that counts as at or before a time.
func (w window) latest(seconds *big.Rat) int64 { return w.ticks(new(big.Rat).Add(seconds, tolerance)) }

// ticks rounds down.
func (w window) ticks(seconds *big.Rat) int64 {
	return bounded(floor(new(big.Rat).Mul(seconds, big.NewRat(w.TicksPerSecond(), 1))))
}

// bounded stays within what can be negated.
func bounded(n *big.Int) int64 {
	if n.BitLen() > 63 {
		return int64(n.Sign()) * math.MaxInt64
	}
	return n.Int64()
}

func (w window) seconds(ticks int64) *big.Rat { return big.NewRat(ticks, w.TicksPerSecond()) }

func floor(r *big.Rat) *big.Int { return new(big.Int).Div(r.Num(), r.Denom()) }
