package bitstream

import (
	"cmp"
	"errors"
	"image"

	"github.com/framepipe/framepipe/internal/codec/imagefile"
)

var errSharedTables = errors.New("the video's JPEG frames share tables or are single fields")

// mjpeg makes sure that each JPEG stands alone. One that lacks a table takes it
// from the last that had it.
type mjpeg struct {
	selfContained
	huffman   steady[bool]
	precision steady[byte]
	// A decoder takes its first picture for a field if it is lower than the container says.
	size steady[image.Point]
	// A picture that states no pixel aspect has that of the last that did.
	density steady[[4]byte]
}

func (m *mjpeg) Inspect(packet []byte) (Picture, error) {
	j, readable := imagefile.ReadJPEG(packet)
	if !readable || j.Stray {
		return Picture{Key: true, Irregular: true}, nil
	}
	p := Picture{Entry: Closed, Key: true, Disposable: true}
	if !j.Quantisers || j.Field || m.huffman.check(j.Huffman) != nil {
		return p, errSharedTables
	}
	return p, cmp.Or(m.precision.check(j.Precision), m.size.check(image.Pt(j.Width, j.Height)), m.density.check(j.Density))
}
