// Package png16 writes PNG files of 16 bits. GStreamer's pngenc has no such RGB, and image/png
// would need a copy of the picture and an allocation for each pixel.
package png16

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"hash/crc32"
	"slices"

	"github.com/framepipe/framepipe/internal/frame"
)

// Encoder keeps its memory from one picture to the next. The zero value is ready.
type Encoder struct {
	packer *zlib.Writer
	packed bytes.Buffer
	file   []byte
}

const (
	signature         = "\x89PNG\r\n\x1a\n"
	depth             = 16
	grayType, rgbType = 0, 2
	filterUp          = 2
	largestDataChunk  = 1 << 20
)

// Encode returns the file of a tensor of uint16, which holds until the next call.
func (e *Encoder) Encode(shape frame.Shape, values []byte) []byte {
	kind := byte(rgbType)
	if shape.Format.Model == frame.ModelGray {
		kind = grayType
	}
	header := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(shape.Width)), uint32(shape.Height))
	e.file = append(e.file[:0], signature...)
	e.addChunk("IHDR", append(header, depth, kind, 0, 0, 0))
	e.pack(shape, values)
	for part := range slices.Chunk(e.packed.Bytes(), largestDataChunk) {
		e.addChunk("IDAT", part)
	}
	e.addChunk("IEND", nil)
	return e.file
}

// pack compresses each row's difference from the one above. Writing to memory cannot fail.
func (e *Encoder) pack(shape frame.Shape, values []byte) {
	if e.packer == nil {
		e.packer, _ = zlib.NewWriterLevel(nil, zlib.BestSpeed)
	}
	e.packed.Reset()
	e.packer.Reset(&e.packed)
	channels := len(shape.Format.Components)
	row, above := make([]byte, 1+2*channels*shape.Width), make([]byte, 1+2*channels*shape.Width)
	row[0] = filterUp
	for y := range shape.Height {
		for channel, c := range shape.Format.Components {
			from := values[2*((c.Plane*shape.Height+y)*shape.Width*c.Step+c.Offset):]
			for x := range shape.Width {
				at, low, high := 1+2*(x*channels+channel), from[2*x*c.Step], from[2*x*c.Step+1]
				row[at], row[at+1], above[at], above[at+1] = high-above[at], low-above[at+1], high, low
			}
		}
		_, _ = e.packer.Write(row)
	}
	_ = e.packer.Close()
}

func (e *Encoder) addChunk(name string, content []byte) {
	e.file = binary.BigEndian.AppendUint32(e.file, uint32(len(content)))
	start := len(e.file)
	e.file = append(append(e.file, name...), content...)
	e.file = binary.BigEndian.AppendUint32(e.file, crc32.ChecksumIEEE(e.file[start:]))
}
