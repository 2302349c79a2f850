//go:build cuda

package nvjpeg

// #include "binding.h"
import "C"

import (
	"maps"
	"slices"

	"github.com/framepipe/framepipe/internal/cuda"
	"github.com/framepipe/framepipe/internal/frame"
)

var subsamplings = map[*frame.Format]C.nvjpegChromaSubsampling_t{
	frame.I420: C.NVJPEG_CSS_420, frame.Y42B: C.NVJPEG_CSS_422, frame.Y444: C.NVJPEG_CSS_444, frame.Gray8: C.NVJPEG_CSS_GRAY,
	frame.FormatNamed("Y41B"): C.NVJPEG_CSS_411,
}

// Formats are the layouts that are passed to nvJPEG.
var Formats = slices.Collect(maps.Keys(subsamplings))

// StateBytes is the GPU memory that a state keeps once it has had such a picture. nvJPEG does
// not say, so this is the higher of the figures that its users report.
func StateBytes(shape frame.Shape) int { return 40e6 + 30*shape.Width*shape.Height }

func pictureOf(p *frame.Picture) C.Picture {
	picture := C.Picture{width: C.int(p.Width), height: C.int(p.Height), subsampling: subsamplings[p.Format]}
	for i, plane := range cuda.PlanesOf(p) {
		picture.planes[i], picture.pitches[i] = C.ulonglong(plane.Pointer), C.size_t(plane.Pitch)
	}
	return picture
}
