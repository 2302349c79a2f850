package sample

import (
	"fmt"
	"slices"
)

// Clips gathers clips from frames as they come, by the rules of Picks. It deals in
// indices, and its user holds the frames for which Needs is true.
type Clips struct {
	length, stride int64
	// first and last bound the frames since the last gap, if there are any.
	first, last     int64
	running, gapped bool
	// starts are the chosen frames whose clips are not yet whole.
	starts []int64
}

func (c *Clips) reach() int64 { return (c.length - 1) * c.stride }

// Add takes the next frame between start and end, and returns the clip that it completes, if any.
// A gap, or a change in the clips' shape, ends the clips that are not yet whole.
func (c *Clips) Add(s *Spec, index int64, chosen bool) []int64 {
	length, stride := int64(s.ClipLength), int64(max(1, s.ClipStride))
	if c.running && (index != c.last+1 || length != c.length || stride != c.stride) {
		c.Break()
	}
	if !c.running {
		c.first, c.running, c.length, c.stride = index, true, length, stride
	}
	c.last = index
	if chosen {
		c.starts = append(c.starts, index)
	}
	if len(c.starts) == 0 || c.starts[0]+c.reach() > index {
		return nil
	}
	clip := c.from(c.starts[0], false)
	c.starts = c.starts[1:]
	return clip
}

// Break marks a gap that the indices do not show.
func (c *Clips) Break() {
	c.gapped, c.running, c.starts = c.gapped || c.running, false, nil
}

// Needs reports whether a clip may yet hold a frame that has been added.
func (c *Clips) Needs(index int64) bool {
	if !c.running || index < c.first || index < c.last-c.reach() {
		return false
	}
	return slices.ContainsFunc(c.starts, func(start int64) bool { return start <= index && (index-start)%c.stride == 0 })
}

// Finish returns the one clip of frames that ended before any clip could fit, or nil.
func (c *Clips) Finish(s *Spec) ([]int64, error) {
	frames := c.last - c.first + 1
	if !c.running || c.gapped || frames > c.reach() {
		return nil, nil
	}
	err := s.tooFew(framesText(frames), fmt.Sprintf("a clip spans %d", c.reach()+1))
	if err != nil || !slices.Contains(c.starts, c.first) {
		return nil, err
	}
	return c.from(c.first, s.Short == Repeat), nil
}

func (c *Clips) from(index int64, repeats bool) (clip []int64) {
	for range c.length {
		clip = append(clip, index)
		if index+c.stride <= c.last {
			index += c.stride
		} else if !repeats {
			break
		}
	}
	return clip
}
