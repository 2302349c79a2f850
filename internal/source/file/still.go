package file

import (
	"cmp"

	"github.com/framepipe/framepipe/internal/codec"
	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/source/still"
)

// describeStill returns nil unless the first packet is a picture file. It need not be
// all of the file: phones append previews and depth maps.
func describeStill(stream *libav.Stream, demuxer *libav.Demuxer, first *libav.Packet) *frame.Still {
	if !codec.IsStill(stream) || 2*int64(len(first.Data())) <= demuxer.FileSize() {
		return nil
	}
	return still.Describe(first.Data())
}

// labelStill writes to a picture only once, as a sampler may repeat one that has been handed on.
func (t *packetTable) labelStill(f *decodedPick) {
	if f.Index > 0 || t.still == nil {
		return
	}
	// FFmpeg takes the ratio of the densities for the pixels' aspect, which is its inverse.
	f.Video.PixelAspect = cmp.Or(t.still.Density.PixelAspect(), f.Video.PixelAspect)
	if f.Picture.Still == nil {
		f.Picture.Still = t.still
	}
}
