package sample

import (
	"fmt"
	"math/big"
)

// spacing finds the frames of clips, by ClipStride or ClipRate. Without clips, a frame is a clip of one.
type spacing struct {
	frames window
	length int
	stride int64
	// offsets are nil unless the frames are spaced by time.
	offsets []offset
}

// offset is a time after a clip's start, in ticks. A frame from due to latest counts as at that time.
type offset struct{ due, latest int64 }

func (s *Spec) spacing(frames window) spacing {
	c := spacing{frames: frames, length: max(1, s.ClipLength), stride: int64(max(1, s.ClipStride))}
	if s.ClipRate != nil {
		for position := range c.length {
			seconds := s.clipSeconds(int64(position))
			c.offsets = append(c.offsets, offset{due: -frames.ticks(new(big.Rat).Neg(seconds)), latest: frames.latest(seconds)})
		}
	}
	return c
}

// clipSeconds is how long so many frames last at ClipRate.
func (s *Spec) clipSeconds(frames int64) *big.Rat {
	return new(big.Rat).Quo(big.NewRat(frames, 1), s.ClipRate)
}

// frame returns a frame of the clip that starts at one of the window's, unless the window ends before it.
func (c spacing) frame(start int64, position int) (index int64, found bool) {
	w := c.frames
	if c.offsets == nil {
		index = start + int64(position)*c.stride
		return index, position == 0 || w.holds(index)
	}
	first, _ := w.At(start)
	after := c.offsets[position]
	index = w.search(start, first.Time+min(after.due, w.end-first.Time))
	next, found := w.At(index)
	if !found {
		return index - 1, w.End()-first.Time > after.latest
	} else if next.Time-first.Time > after.latest {
		return index - 1, true // The frame before is still on screen.
	}
	return index, next.Time < w.end
}

func (c spacing) fits(start int64) bool {
	_, found := c.frame(start, c.length-1)
	return found
}

// starts returns the frames at which a clip fits. In a video that is too short, a clip can start only at the first.
func (s *Spec) starts(c spacing) (window, error) {
	starts := c.frames
	if s.ClipLength == 0 {
		return starts, nil
	}
	if starts.fits = c.fits; starts.holds(starts.first) {
		return starts, nil
	}
	starts.fits = func(index int64) bool { return index == c.frames.first }
	span := int64(c.length-1)*c.stride + 1
	if s.ClipRate == nil {
		return starts, s.tooFew(framesText(c.frames.size(span)), fmt.Sprintf("a clip spans %d", span))
	}
	var fitting int
	for ; c.frames.holds(starts.first); fitting++ {
		if _, found := c.frame(starts.first, fitting); !found {
			break
		}
	}
	return starts, s.tooFew(fmt.Sprintf("%s at %s a second", framesText(int64(fitting)), decimalText(s.ClipRate)), fmt.Sprintf("a clip has %d", c.length))
}
