package index

import (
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

// Still is nil unless the file is one picture. It is set before any frame is listed.
func (x *Index) Still() *frame.Still { return x.packets.still }
