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

func tagsOf(c frame.Color) tags {
	levels := [...]C.enum_AVColorRange{frame.RangeLimited: C.AVCOL_RANGE_MPEG, frame.RangeFull: C.AVCOL_RANGE_JPEG}
	locations := [...]C.enum_AVChromaLocation{frame.SitingLeft: C.AVCHROMA_LOC_LEFT, frame.SitingCenter: C.AVCHROMA_LOC_CENTER, frame.SitingTopLeft: C.AVCHROMA_LOC_TOPLEFT}
	return tags{C.enum_AVColorSpace(c.Matrix), levels[c.Range], locations[c.Siting], C.enum_AVColorPrimaries(c.Primaries), C.enum_AVColorTransferCharacteristic(c.Transfer)}
}

var untagged = tags{matrix: C.AVCOL_SPC_UNSPECIFIED, primaries: C.AVCOL_PRI_UNSPECIFIED, transfer: C.AVCOL_TRC_UNSPECIFIED}

// container is what a file says of a stream's colour, apart from the bitstream.
// Most decoders overwrite it, also with "unspecified".
type container struct {
	tags
	codec C.enum_AVCodecID
}

// takeContainer is called before probing. NVDEC's frames get the tags that probing finds, and newer
// FFmpegs put the container's over the bitstream's there, so for its codecs probing does not see them.
func takeContainer(p *C.AVCodecParameters) container {
	c := container{streamTags(p), p.codec_id}
	switch p.codec_id {
	case C.AV_CODEC_ID_H264, C.AV_CODEC_ID_HEVC, C.AV_CODEC_ID_VP9, C.AV_CODEC_ID_AV1:
		t := untagged
		p.color_space, p.color_range, p.chroma_location, p.color_primaries, p.color_trc = t.matrix, t.levels, t.location, t.primaries, t.transfer
	}
	return c
}

// inform gives H.264's decoder the matrix back, by which it tells RGB from 4:4:4.
func (c container) inform(p *C.AVCodecParameters) {
	if c.codec == C.AV_CODEC_ID_H264 && p.color_space == C.AVCOL_SPC_UNSPECIFIED {
		p.color_space = c.matrix
	}
}

// fill completes the bitstream's tags.
func (c container) fill(t tags) tags {
	// VP8's bitstream can only say BT.601.
	overrules := c.codec == C.AV_CODEC_ID_VP8
	if overrules {
		t.matrix, t.levels = C.AVCOL_SPC_BT470BG, C.AVCOL_RANGE_MPEG
	}
	if overrules || t.matrix == C.AVCOL_SPC_UNSPECIFIED {
		if c.matrix != C.AVCOL_SPC_UNSPECIFIED {
			t.matrix = c.matrix
		}
		// A bitstream that says nothing reads as limited, but for H.264's.
		if c.codec != C.AV_CODEC_ID_H264 {
			t.levels = max(t.levels, c.levels)
		}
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
