package rolling

import (
	"cmp"
	"time"

	"github.com/framepipe/framepipe/internal/frame"
)

// numbering makes a location's frames follow its earlier output, whichever writer they come through.
type numbering struct {
	// shifter moves frames that have an identity past the earlier output.
	shifter frame.Numbering
	// free is the position for the next frame that has no identity.
	free frame.Position
	// perClip makes {n} start again with each clip. It is set only if the path has {clip}, or paths would repeat.
	perClip bool
	counter *counter
}

// counter is the next {n} of a clip.
type counter struct{ clip, next int64 }

func newNumbering(found frame.Position, nextCount int64, perClip bool) numbering {
	n := numbering{free: found, perClip: perClip, counter: &counter{next: nextCount}}
	n.shifter.Raise(found)
	if perClip {
		n.counter = &counter{clip: found.Clip}
	}
	return n
}

// use moves the free position past a frame.
func (n *numbering) use(id frame.Identity) {
	n.free = n.free.Max(frame.Position{Index: id.Index + 1, Clip: id.Clip, Time: id.Time + time.Millisecond})
}

// counterOf returns a clip's counter. It takes the one that the writer used last, because during an
// edit the old writer may still be on a clip that the new one has left.
func (n *numbering) counterOf(clip int64, own *counter) *counter {
	switch {
	case !n.perClip || clip == n.counter.clip:
		return n.counter
	case own != nil && clip == own.clip:
		return own
	case clip < n.counter.clip:
		return &counter{clip: clip}
	}
	n.counter = &counter{clip: clip}
	return n.counter
}

// order places a frame among those of all the writers of a location.
type order struct {
	// writer is the writer's serial.
	writer      int64
	identified  bool
	clip, index int64
}

// overtakenBy reports whether a later writer has written a later frame. It does not
// use the wall clock, which may be set back.
func (o order) overtakenBy(latest order) bool {
	if o.writer >= latest.writer {
		return false
	}
	return !o.identified || !latest.identified || cmp.Or(cmp.Compare(o.clip, latest.clip), cmp.Compare(o.index, latest.index)) < 0
}
