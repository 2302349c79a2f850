package output

import (
	"cmp"
	"time"

	"github.com/framepipe/framepipe/internal/frame"
)

// numbers makes a location's frames go on from its earlier output, whichever writer
// they come through.
type numbers struct {
	numbering frame.Numbering
	// free is where frames without an identity go on.
	free frame.Position
	// perClip makes {n} start again with each clip. Without {clip} in the path, that
	// would repeat paths.
	perClip bool
	tally   *tally
}

// tally is the next {n} of a clip.
type tally struct{ clip, next int64 }

func newNumbers(found frame.Position, nextCount int64, perClip bool) numbers {
	n := numbers{free: found, perClip: perClip, tally: &tally{next: nextCount}}
	if n.numbering.Raise(found); perClip {
		n.tally = &tally{clip: found.Clip}
	}
	return n
}

// place shifts a frame's own identity past the earlier output.
func (n *numbers) place(id frame.Identity) frame.Identity { return n.use(n.numbering.Next(id)) }

// invent numbers a frame that has only a timestamp. The clock is its writer's, as
// each writer's timestamps may start anywhere.
func (n *numbers) invent(timestamp time.Duration, clock *frame.Numbering) frame.Identity {
	return n.use(frame.Identity{Index: n.free.Index, Clip: n.free.Clip, Time: clock.Next(frame.Identity{Time: timestamp}).Time})
}

func (n *numbers) use(id frame.Identity) frame.Identity {
	n.free = n.free.Max(frame.Position{Index: id.Index + 1, Clip: id.Clip, Time: id.Time + time.Millisecond})
	return id
}

// tallyOf returns a clip's tally, given the writer's last one: an old writer may
// still be on a clip that the new one has left.
func (n *numbers) tallyOf(clip int64, own *tally) *tally {
	switch {
	case !n.perClip || clip == n.tally.clip:
		return n.tally
	case own != nil && clip == own.clip:
		return own
	case clip < n.tally.clip:
		return &tally{clip: clip}
	}
	n.tally = &tally{clip: clip}
	return n.tally
}

// order places a frame among those of all the writers of a location.
type order struct {
	// writer is higher for a writer that was opened later.
	writer      int64
	identified  bool
	clip, index int64
}

// overtakenBy reports whether a later writer has written a later frame. It does not
// ask the wall clock, which may be set back.
func (o order) overtakenBy(latest order) bool {
	if o.writer >= latest.writer {
		return false
	}
	return !o.identified || !latest.identified || cmp.Or(cmp.Compare(o.clip, latest.clip), cmp.Compare(o.index, latest.index)) < 0
}
