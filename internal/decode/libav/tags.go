package libav

// #include "libav.h"
import "C"

import (
	"cmp"

	"github.com/framepipe/framepipe/internal/frame"
)

// tags are FFmpeg's colour tags, whose values are H.273's.
type tags struct {
	matrix    C.enum_AVColorSpace
	levels    C.enum_AVColorRange
	location  C.enum_AVChromaLocation
	primaries C.enum_AVColorPrimaries
	transfer  C.enum_AVColorTransferCharacteristic
}

func streamTags(p *C.AVCodecParameters) tags {
	return tags{p.color_space, p.color_range, p.chroma_location, p.color_primaries, p.color_trc}
}

var untagged = tags{matrix: C.AVCOL_SPC_UNSPECIFIED, primaries: C.AVCOL_PRI_UNSPECIFIED, transfer: C.AVCOL_TRC_UNSPECIFIED}

func (t tags) store(p *C.AVCodecParameters) {
	p.color_space, p.color_range, p.chroma_location, p.color_primaries, p.color_trc = t.matrix, t.levels, t.location, t.primaries, t.transfer
}

// container is what a file says of a stream's colour, apart from the bitstream.
// Most decoders overwrite it, also with "unspecified".
type container struct {
	tags
	// overrules is set for VP8, whose bitstream can only say BT.601.
	overrules bool
}

// fill completes the bitstream's tags.
func (c container) fill(t tags) tags {
	if c.overrules {
		t.matrix, t.levels = C.AVCOL_SPC_BT470BG, C.AVCOL_RANGE_MPEG
	}
	if c.overrules || t.matrix == C.AVCOL_SPC_UNSPECIFIED {
		if c.matrix != C.AVCOL_SPC_UNSPECIFIED {
			t.matrix = c.matrix
		}
		// A bitstream that says nothing reads as limited.
		t.levels = max(t.levels, c.levels)
	}
	t.levels = cmp.Or(t.levels, c.levels)
	if t.primaries == C.AVCOL_PRI_UNSPECIFIED {
		t.primaries = c.primaries
	}
	if t.transfer == C.AVCOL_TRC_UNSPECIFIED {
		t.transfer = c.transfer
	}
	t.location = cmp.Or(t.location, c.location)
	return t
}

func (t tags) color(shape frame.Shape) frame.Color {
	c := frame.Color{Matrix: frame.MatrixUnspecified, Primaries: uint8(t.primaries), Transfer: uint8(t.transfer)}
	if shape.Format == nil {
		return c
	}
	if shape.Format.Model == frame.ModelYUV {
		c.Matrix = frame.MatrixFromCode(int(t.matrix))
	}
	switch {
	case t.levels == C.AVCOL_RANGE_JPEG || shape.Format.Model == frame.ModelRGB: // FFmpeg's RGB is never limited
		c.Range = frame.RangeFull
	case t.levels == C.AVCOL_RANGE_MPEG:
		c.Range = frame.RangeLimited
	}
	switch t.location {
	case C.AVCHROMA_LOC_CENTER:
		c.Siting = frame.SitingCenter
	case C.AVCHROMA_LOC_TOPLEFT:
		c.Siting = frame.SitingTopLeft
	}
	return c
}
