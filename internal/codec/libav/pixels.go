package libav

// #include "libav.h"
import "C"

import (
	"cmp"
	"slices"
	"sync"

	"github.com/framepipe/framepipe/internal/frame"
)

// formatOf returns our format with the same layout as FFmpeg's, or nil.
func formatOf(pixelFormat C.int) *frame.Format { return knownFormats()[pixelFormat] }

var knownFormats = sync.OnceValue(func() map[C.int]*frame.Format {
	known := map[C.int]*frame.Format{}
	for d := C.av_pix_fmt_desc_next(nil); d != nil; d = C.av_pix_fmt_desc_next(d) {
		known[C.int(C.av_pix_fmt_desc_get_id(d))] = matchLayout(d)
	}
	return known
})

func modelOf(d *C.AVPixFmtDescriptor) frame.Model {
	switch {
	case d.flags&(C.AV_PIX_FMT_FLAG_RGB|C.AV_PIX_FMT_FLAG_PAL) != 0 || C.av_pix_fmt_desc_get_id(d) == C.AV_PIX_FMT_XYZ12LE:
		return frame.ModelRGB
	case d.nb_components < 3:
		return frame.ModelGray
	default:
		return frame.ModelYUV
	}
}

// transparent reports alpha that is kept in the pixels. That of YUV lies beside them.
func transparent(d *C.AVPixFmtDescriptor) bool {
	return d.flags&(C.AV_PIX_FMT_FLAG_ALPHA|C.AV_PIX_FMT_FLAG_PAL) != 0 && modelOf(d) != frame.ModelYUV
}

func isYUVWithAlpha(d *C.AVPixFmtDescriptor) bool {
	return d != nil && d.flags&C.AV_PIX_FMT_FLAG_ALPHA != 0 && modelOf(d) == frame.ModelYUV
}

func descriptorOf(pixelFormat C.int) *C.AVPixFmtDescriptor {
	return C.av_pix_fmt_desc_get(C.enum_AVPixelFormat(pixelFormat))
}

// codedBits is how many of the high bits count in the samples of a frame that has been made readable.
func (d *Decoder) codedBits(coded *C.AVPixFmtDescriptor, readable *frame.Format) int {
	// RGB has been brought to full scale, and chroma that was enlarged has values in between.
	if readable.Model == frame.ModelRGB || coded.log2_chroma_w+coded.log2_chroma_h > 0 && !readable.Subsampled() {
		return readable.Depth
	}
	// JPEG 2000, lossless JPEG and PGM scale their gray to fill 16 bits.
	if stated := cmp.Or(d.pgmBits, int(d.context.bits_per_raw_sample)); readable == frame.Gray16 && coded.comp[0].depth == 16 && stated > 8 {
		return stated
	}
	return int(coded.comp[0].depth)
}

func matchLayout(d *C.AVPixFmtDescriptor) *frame.Format {
	const notPlainSamples = C.AV_PIX_FMT_FLAG_BE | C.AV_PIX_FMT_FLAG_PAL | C.AV_PIX_FMT_FLAG_BITSTREAM |
		C.AV_PIX_FMT_FLAG_HWACCEL | C.AV_PIX_FMT_FLAG_BAYER | C.AV_PIX_FMT_FLAG_FLOAT
	if d.flags&notPlainSamples != 0 {
		return nil
	}
	model, depth := modelOf(d), int(d.comp[0].depth+d.comp[0].shift)
	size := (depth + 7) / 8
	var components []frame.Component
	for i, c := range d.comp[:3] {
		if model == frame.ModelGray && i > 0 {
			break
		}
		component := frame.Component{Plane: int(c.plane), Offset: int(c.offset) / size, Step: int(c.step) / size}
		if i > 0 {
			component.ShiftX, component.ShiftY = int(d.log2_chroma_w), int(d.log2_chroma_h)
		}
		components = append(components, component)
	}
	for _, f := range frame.Formats {
		if f.Model == model && f.Depth == depth && f.Alpha == transparent(d) && slices.Equal(f.Components, components) {
			return f
		}
	}
	return nil
}

// substitute picks a layout of ours for one that we cannot read as it lies.
func substitute(pixelFormat C.int) C.enum_AVPixelFormat {
	d := descriptorOf(pixelFormat)
	switch model, deep := modelOf(d), d.comp[0].depth > 8; {
	case deep && (transparent(d) || model == frame.ModelRGB): // GStreamer 1.20 has no other RGB of 16 bits
		return C.AV_PIX_FMT_RGBA64LE
	case transparent(d):
		return C.AV_PIX_FMT_RGBA
	case model == frame.ModelRGB:
		return C.AV_PIX_FMT_RGB24
	case model == frame.ModelGray && deep:
		return C.AV_PIX_FMT_GRAY16LE
	case model == frame.ModelGray:
		return C.AV_PIX_FMT_GRAY8
	case isYUVWithAlpha(d) && deep:
		return C.AV_PIX_FMT_YUVA444P16LE
	case isYUVWithAlpha(d):
		return C.AV_PIX_FMT_YUVA444P
	case deep:
		return C.AV_PIX_FMT_YUV444P16LE
	default:
		return C.AV_PIX_FMT_YUV444P
	}
}
