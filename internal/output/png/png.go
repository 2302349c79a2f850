// Package png writes PNG files of 8 and 16 bits, for speed before size. GStreamer's pngenc has no RGB
// of 16 bits, and image/png would need a copy of the picture and an allocation for each pixel.
package png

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
	grayType, rgbType = 0, 2
	filterUp          = 2
	largestDataChunk  = 1 << 20
)

// Encode returns the file of an RGB or GRAY8 picture in host memory. The file holds until the next call.
func (e *Encoder) Encode(picture *frame.Picture) []byte {
	return e.encode(picture.Shape, 8, func(y int, row []byte) { copy(row, picture.Row(0, y)) })
}

// Encode16 returns the file of a tensor of uint16, which holds until the next call.
func (e *Encoder) Encode16(shape frame.Shape, values []byte) []byte {
	channels := len(shape.Format.Components)
	return e.encode(shape, 16, func(y int, row []byte) {
		for channel, c := range shape.Format.Components {
			from := values[2*((c.Plane*shape.Height+y)*shape.Width*c.Step+c.Offset):]
			for x := range shape.Width {
				at := 2 * (x*channels + channel)
				row[at], row[at+1] = from[2*x*c.Step+1], from[2*x*c.Step]
			}
		}
	})
}

// rowReader fills in row y as PNG orders its bytes.
type rowReader func(y int, row []byte)

func (e *Encoder) encode(shape frame.Shape, depth int, read rowReader) []byte {
	kind := byte(rgbType)
	if shape.Format.Model == frame.ModelGray {
		kind = grayType
	}
	header := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(shape.Width)), uint32(shape.Height))
	e.file = append(e.file[:0], signature...)
	e.addChunk("IHDR", append(header, byte(depth), kind, 0, 0, 0))
	e.pack(depth/8*len(shape.Format.Components)*shape.Width, shape.Height, read)
	for part := range slices.Chunk(e.packed.Bytes(), largestDataChunk) {
		e.addChunk("IDAT", part)
	}
	e.addChunk("IEND", nil)
	return e.file
}

// pack compresses each row's difference from the one above. Writing to memory cannot fail.
func (e *Encoder) pack(rowBytes, rows int, read rowReader) {
	if e.packer == nil {
		e.packer, _ = zlib.NewWriterLevel(nil, zlib.BestSpeed)
	}
	e.packed.Reset()
	e.packer.Reset(&e.packed)
	filtered, above := make([]byte, 1+rowBytes), make([]byte, rowBytes)
	filtered[0] = filterUp
	row := filtered[1:]
	for y := range rows {
		read(y, row)
		for i, value := range row {
			row[i], above[i] = value-above[i], value
		}
		_, _ = e.packer.Write(filtered)
	}
	_ = e.packer.Close()
}

func (e *Encoder) addChunk(name string, content []byte) {
	e.file = binary.BigEndian.AppendUint32(e.file, uint32(len(content)))
	start := len(e.file)
	e.file = append(append(e.file, name...), content...)
	e.file = binary.BigEndian.AppendUint32(e.file, crc32.ChecksumIEEE(e.file[start:]))
}
