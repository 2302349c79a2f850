package frame

import "time"

// Position is how far the numbering of a live input has come: the lowest index, clip,
// shot and time that are still free.
type Position struct {
	Index, Clip, Shot int64
	Time              time.Duration
}

// Max returns the later of each part.
func (p Position) Max(other Position) Position {
	return Position{max(p.Index, other.Index), max(p.Clip, other.Clip), max(p.Shot, other.Shot), max(p.Time, other.Time)}
}

// Numbering shifts the identities of a live input, so that they go on from earlier
// output. The zero value shifts nothing.
type Numbering struct {
	shift, floor, reached Position
	restarted             bool
}

// Raise makes the next frame come at or after a position.
func (n *Numbering) Raise(floor Position) { n.floor = n.floor.Max(floor) }

// Restart says that the input counts anew. Its next frame follows the last without a gap.
func (n *Numbering) Restart() {
	n.restarted = true
	n.Raise(n.reached)
}

// Reached returns how far the frames so far have come.
func (n *Numbering) Reached() Position { return n.reached }

// Next returns the next frame's identity, shifted.
func (n *Numbering) Next(id Identity) Identity {
	if needed := (Position{n.floor.Index - id.Index, n.floor.Clip - id.Clip, n.floor.Shot - id.Measures.Shot, n.floor.Time - id.Time}); n.restarted {
		n.shift = needed
	} else {
		n.shift = n.shift.Max(needed)
	}
	n.floor, n.restarted = Position{}, false
	id.Index, id.Clip, id.Time = id.Index+n.shift.Index, id.Clip+n.shift.Clip, id.Time+n.shift.Time
	if id.Measured {
		id.Measures.Shot += n.shift.Shot
		n.reached.Shot = max(n.reached.Shot, id.Measures.Shot+1)
	}
	// Paths give times to the millisecond. Without clips, the clip stays 0.
	n.reached = n.reached.Max(Position{Index: id.Index + 1, Clip: id.Clip + min(id.Clip, 1), Time: id.Time + time.Millisecond})
	return id
}
