package sample

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"iter"
	"math"
	"math/big"
	"slices"
	"sort"
)

// choose returns the indices that the sampler takes, in order. The starts are those of
// the frames at which a clip fits, which without clips is all of them.
func (s *Spec) choose(frames, starts window) (iter.Seq[int64], error) {
	var named iter.Seq[int64]
	var err error
	switch {
	case s.Rate != nil:
		return starts.atRate(s.start(), s.Rate), nil
	case s.Count > 0:
		return s.spread(starts)
	case s.Tolerance != nil:
		return s.nearest(starts)
	case s.Indices != nil:
		return starts.inOrder(s.Indices)
	case s.TimesInOrder:
		shown, err := frames.onScreen(s.Times)
		if err != nil {
			return nil, err
		}
		return starts.inOrder(shown)
	case s.Frames != nil:
		named, err = frames.listed(s.Frames)
	case s.Times != nil:
		var shown []int64
		shown, err = frames.onScreen(s.Times)
		slices.Sort(shown)
		named = slices.Values(slices.DeleteFunc(slices.Compact(shown), func(index int64) bool { return index < frames.first || !frames.holds(index) }))
	default:
		return starts.every(int64(max(1, s.Every)), s.Keyframes), nil
	}
	return starts.movedBack(named, s.Short == Repeat), err
}

// movedBack gives the window's last frame in place of those after it: once, unless it repeats.
func (w window) movedBack(indices iter.Seq[int64], repeats bool) iter.Seq[int64] {
	return func(yield func(int64) bool) {
		previous := int64(-1)
		for index := range indices {
			for index > w.first && !w.holds(index) {
				index--
			}
			if (index != previous || repeats) && !yield(index) {
				return
			}
			previous = index
		}
	}
}

func (w window) every(step int64, keysOnly bool) iter.Seq[int64] {
	return func(yield func(int64) bool) {
		// Each frame is looked at, so that a long step stops at the window's end.
		for index := w.first; w.holds(index); index++ {
			if m, _ := w.At(index); (index-w.first)%step == 0 && (m.Key || !keysOnly) && !yield(index) {
				return
			}
		}
	}
}

func (w window) atRate(start, rate *big.Rat) iter.Seq[int64] {
	return func(yield func(int64) bool) {
		for index, found := w.first, w.holds(w.first); found && yield(index); {
			// This frame covers every sample time up to its own.
			m, _ := w.At(index)
			due := w.seconds(m.Time)
			k := floor(due.Add(due, tolerance).Sub(due, start).Mul(due, rate))
			due.SetInt(k.Add(k, big.NewInt(1))).Quo(due, rate).Add(due, start)
			index, found = w.firstFrom(index+1, w.earliest(due))
		}
	}
}

func (s *Spec) spread(w window) (iter.Seq[int64], error) {
	parts, frames := int64(s.Count), w.size(math.MaxInt64)
	if frames < parts {
		has := framesText(frames)
		if s.ClipLength > 0 {
			has = "room for " + counted(frames, "clip")
		}
		if err := s.tooFew(has, fmt.Sprintf("count asks for %d", parts)); err != nil {
			return nil, err
		}
		if s.Short == Keep || frames == 0 {
			parts = frames
		}
	}
	return func(yield func(int64) bool) {
		for part := range parts {
			position := middle(part, parts, frames)
			if s.Seed != nil && frames > parts {
				from, to := part*frames/parts, (part+1)*frames/parts
				position = from + int64(s.hash(part)%uint64(to-from))
			}
			if !yield(w.first + position) {
				return
			}
		}
	}, nil
}

// middle is the position of the item in the middle of one of so many equal parts.
func middle(part, parts, items int64) int64 { return (2*part + 1) * items / (2 * parts) }

// capped leaves as many of the chosen frames, or of their clips, as MaxFrames has room for. Each comes with its position among the chosen.
func (s *Spec) capped(chosen iter.Seq[int64]) iter.Seq2[int64, int64] {
	room, all := int64(s.MaxFrames/max(1, s.ClipLength)), int64(0)
	if room > 0 {
		for range chosen {
			all++
		}
	}
	return func(yield func(int64, int64) bool) {
		var position, kept int64
		for index := range chosen {
			if all <= room || position == middle(kept, room, all) {
				if kept++; !yield(position, index) || kept == room {
					return
				}
			}
			position++
		}
	}
}

// hash must never change: data sets are rebuilt from their seeds.
func (s *Spec) hash(part int64) uint64 {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d:%d:%s", *s.Seed, part, s.Name))
	return binary.BigEndian.Uint64(sum[:])
}

// inOrder refuses an index that it cannot give, since leaving one out would shift the caller's other frames.
func (w window) inOrder(indices []int64) (iter.Seq[int64], error) {
	for _, index := range indices {
		if index < w.first || !w.holds(index) {
			return nil, fmt.Errorf("frame %d cannot be taken: there are %d to choose from, counted from %d", index, w.size(math.MaxInt64), w.first)
		}
	}
	return slices.Values(indices), nil
}

func (w window) listed(spans []Span) (iter.Seq[int64], error) {
	var last int64
	if len(spans) > 0 {
		last = spans[len(spans)-1].Last
	}
	if _, found := w.At(last); !found {
		frames := window{Timeline: w.Timeline, end: math.MaxInt64}.size(last)
		return nil, fmt.Errorf("there is no frame %d: the video has %s, counted from 0", last, framesText(frames))
	}
	return func(yield func(int64) bool) {
		for _, span := range spans {
			for index := max(span.First, w.first); index <= span.Last; index++ {
				if !w.holds(index) || !yield(index) {
					return
				}
			}
		}
	}, nil
}

// onScreen returns a frame for each of the times, in their order. It may lie outside the window.
func (w window) onScreen(times []*big.Rat) ([]int64, error) {
	chosen, order := make([]int64, len(times)), make([]int, len(times))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return times[a].Cmp(times[b]) })
	var index int64
	for _, i := range order {
		seconds := times[i]
		latest := w.latest(seconds)
		next, more := w.At(index + 1)
		for ; more && next.Time <= latest; next, more = w.At(index + 1) {
			index++
		}
		if !more && w.ticks(seconds) >= w.End() {
			return nil, fmt.Errorf("there is no frame at %s s: the video ends at %s s", seconds.FloatString(3), w.seconds(w.End()).FloatString(3))
		}
		chosen[i] = index
	}
	return chosen, nil
}

// nearest takes a frame for each time, the earlier of two that are as near.
func (s *Spec) nearest(w window) (iter.Seq[int64], error) {
	tickOf := func(index int64) int64 {
		m, _ := w.At(index)
		return m.Time
	}
	chosen := make([]int64, len(s.Times))
	last := w.first
	for i, seconds := range s.Times {
		if !w.holds(w.first) {
			return nil, fmt.Errorf("there is no frame for %s s: none lies from start to end", decimalText(seconds))
		}
		tick := w.ticks(seconds)
		for tickOf(last) <= tick && w.holds(last+1) {
			last++
		}
		distance := func(index int64) *big.Rat {
			d := w.seconds(tickOf(index))
			return d.Abs(d.Sub(d, seconds))
		}
		index := w.first + int64(sort.Search(int(last-w.first), func(n int) bool { return tickOf(w.first+int64(n)) > tick }))
		if index > w.first && distance(index-1).Cmp(distance(index)) <= 0 {
			index--
		}
		if distance(index).Cmp(s.Tolerance) > 0 {
			what := "frame"
			if s.ClipLength > 0 {
				what = "start of a clip"
			}
			return nil, fmt.Errorf("there is no %s within %s s of %s s: the nearest is frame %d, at %s s",
				what, decimalText(s.Tolerance), decimalText(seconds), index, decimalText(w.seconds(tickOf(index))))
		}
		chosen[i] = index
	}
	return slices.Values(chosen), nil
}

func decimalText(number *big.Rat) string {
	digits, exact := number.FloatPrec()
	if !exact || digits > 9 {
		digits = 6
	}
	return number.FloatString(digits)
}
