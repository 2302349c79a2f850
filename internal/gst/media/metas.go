package media

// #include "media.h"
import "C"

import (
	"image"

	"github.com/framepipe/framepipe/internal/frame"
)

// Placement says where a filter puts the parts of its input.
type Placement interface {
	// Moves reports whether any pixel leaves its place.
	Moves() bool
	// Place returns where a box of the input lies in the output, unless none of it does.
	Place(box image.Rectangle) (_ image.Rectangle, visible bool)
	// Affine takes the points of the input to the output.
	Affine() frame.Affine
}

// Inherit copies another buffer's timestamps, its identity, and the other metas that still hold after
// the placement. Regions of interest and the mapping move with the picture. A nil placement moves nothing.
func (b Buffer) Inherit(from Buffer, placement Placement) {
	moves := placement != nil && placement.Moves()
	hasRegions := C.fp_buffer_inherit(b.native, from.native, gboolean(moves))
	if moves {
		b.SetMapping(from.Mapping().Then(placement.Affine()))
	}
	if hasRegions == 0 {
		return
	}
	for next := C.fp_next_region(from.native, nil); next.region != nil; next = C.fp_next_region(from.native, next.state) {
		// The fields are unsigned, but a detector's box may begin left of the picture or above it.
		x, y := int(int32(next.region.x)), int(int32(next.region.y))
		box, visible := image.Rect(x, y, x+int(next.region.w), y+int(next.region.h)), true
		if placement != nil {
			box, visible = placement.Place(box)
		}
		if visible {
			C.fp_copy_region(b.native, next.region, C.guint(box.Min.X), C.guint(box.Min.Y), C.guint(box.Dx()), C.guint(box.Dy()))
		}
	}
}
