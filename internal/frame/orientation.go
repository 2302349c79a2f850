package frame

// Orientation is what turns a stored picture upright: first the transposition,
// then the mirrorings. The zero value changes nothing.
type Orientation uint8

// The three steps, and the rotations that they make up.
const (
	// MirrorX swaps left and right.
	MirrorX Orientation = 1 << iota
	// MirrorY swaps top and bottom.
	MirrorY
	// Transpose makes rows of the columns.
	Transpose

	Upright Orientation = 0
	// Rotate90, Rotate180 and Rotate270 are clockwise.
	Rotate90  = Transpose | MirrorX
	Rotate180 = MirrorX | MirrorY
	Rotate270 = Transpose | MirrorY
)

// Rotation gives the orientation as a swap of left and right, if any, followed by
// a clockwise turn.
func (o Orientation) Rotation() (degrees int, mirrored bool) {
	switch o {
	case Rotate90, Transpose | Rotate180:
		return 90, o != Rotate90
	case Rotate180, MirrorY:
		return 180, o != Rotate180
	case Rotate270, Transpose:
		return 270, o != Rotate270
	default:
		return 0, o != Upright
	}
}
