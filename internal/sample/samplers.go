package sample

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"iter"
	"math"
	"math/big"
	"slices"
)

// choose returns the indices that the sampler takes, in order.
func (s *Spec) choose(w window) (iter.Seq[int64], error) {
	switch {
	case s.Rate != nil:
		return w.atRate(s.start(), s.Rate), nil
	case s.Count > 0:
		return s.spread(w)
	case s.Frames != nil:
		return w.listed(s.Frames)
	case s.Times != nil:
		return w.onScreen(s.Times)
	default:
		return w.every(int64(max(1, s.Every)), s.Keyframes), nil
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
			// This frame has answered every k up to its own time.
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
		if err := s.tooFew(frames, fmt.Sprintf("count asks for %d", parts)); err != nil {
			return nil, err
		}
		if s.Short == Keep || frames == 0 {
			parts = frames
		}
	}
	return func(yield func(int64) bool) {
		for part := range parts {
			position := (2*part + 1) * frames / (2 * parts)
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

// hash must never change: data sets are rebuilt from their seeds.
func (s *Spec) hash(part int64) uint64 {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d:%d:%s", *s.Seed, part, s.Name))
	return binary.BigEndian.Uint64(sum[:])
}

func (w window) listed(spans []Span) (iter.Seq[int64], error) {
	last := spans[len(spans)-1].Last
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

func (w window) onScreen(times []*big.Rat) (iter.Seq[int64], error) {
	var chosen []int64
	var index int64
	for _, seconds := range times {
		latest := w.latest(seconds)
		next, more := w.At(index + 1)
		for ; more && next.Time <= latest; next, more = w.At(index + 1) {
			index++
		}
		if !more && w.ticks(seconds) >= w.End() {
			return nil, fmt.Errorf("there is no frame at %s s: the video ends at %s s", seconds.FloatString(3), w.seconds(w.End()).FloatString(3))
		}
		if index >= w.first && w.holds(index) {
			chosen = append(chosen, index)
		}
	}
	return slices.Values(slices.Compact(chosen)), nil
}
