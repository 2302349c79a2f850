package bitstream

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"image"

	"github.com/framepipe/framepipe/internal/frame"
)

// The JPEG markers that are read.
const (
	jpegBaseline      = 0xc0
	jpegExtended      = 0xc1
	jpegProgressive   = 0xc2
	jpegHuffmanTables = 0xc4
	jpegStart         = 0xd8
	jpegEnd           = 0xd9
	jpegScan          = 0xda
	jpegQuantisers    = 0xdb
	jpegApplication0  = 0xe0
	jpegApplication1  = 0xe1
	jpegComment       = 0xfe
)

// JPEG is what a picture's header says, up to its first scan.
type JPEG struct {
	// Start and End are the header's offsets. A camera may send other bytes before it.
	Start, End    int
	Width, Height int
	Orientation   frame.Orientation
	// Huffman and Quantisers say which kinds of table it has.
	Huffman, Quantisers bool
	// Field marks half of an interlaced frame, and BottomUp the work of an encoder that stores video that way.
	Field, BottomUp bool

	precision byte
	// stray is set where some bytes belong to no segment. Decoders pass over them.
	stray bool
}

// ReadJPEG reads the header of a picture, and reports whether it is whole.
func ReadJPEG(packet []byte) (j JPEG, readable bool) {
	before, rest, _ := bytes.Cut(packet, []byte{0xff, jpegStart})
	j.Start, j.stray = len(before), len(before) > 0
	for len(rest) >= 4 {
		marker, end := rest[1], 2+int(binary.BigEndian.Uint16(rest[2:]))
		switch {
		case rest[0] != 0xff || marker == 0xff:
			j.stray, end = true, 1
		case marker == jpegScan:
			j.End = len(packet) - len(rest)
			return j, j.precision != 0
		case end < 4 || end > len(rest):
			return j, false
		default:
			j.read(marker, rest[4:end])
		}
		rest = rest[end:]
	}
	return j, false
}

func (j *JPEG) read(marker byte, content []byte) {
	switch marker {
	case jpegBaseline, jpegExtended, jpegProgressive:
		var fields [5]byte
		copy(fields[:], content)
		j.precision, j.Height, j.Width = fields[0], int(binary.BigEndian.Uint16(fields[1:])), int(binary.BigEndian.Uint16(fields[3:]))
	case jpegHuffmanTables:
		j.Huffman = true
	case jpegQuantisers:
		j.Quantisers = true
	case jpegApplication0:
		j.Field = len(content) > 4 && string(content[:4]) == "AVI1" && content[4] != 0
	case jpegApplication1:
		if tiff, found := bytes.CutPrefix(content, []byte("Exif\x00\x00")); found {
			j.Orientation = EXIFOrientation(tiff)
		}
	case jpegComment:
		j.BottomUp = j.BottomUp || bytes.HasPrefix(content, []byte("Intel(R) JPEG Library, version 1")) || bytes.HasPrefix(content, []byte("Metasoft MJPEG Codec"))
	}
}

// EndsJPEG reports whether the bytes after a header hold the marker that ends a picture.
func EndsJPEG(scans []byte) bool { return bytes.Contains(scans, []byte{0xff, jpegEnd}) }

var errSharedTables = errors.New("the video's JPEG frames share tables or are single fields")

// mjpeg makes sure that each JPEG stands alone. One that lacks a table takes it
// from the last that had it.
type mjpeg struct {
	selfContained
	huffman   steady[bool]
	precision steady[byte]
	// A decoder takes its first picture for a field if it is lower than the container says.
	size steady[image.Point]
}

func (m *mjpeg) Inspect(packet []byte) (Picture, error) {
	j, readable := ReadJPEG(packet)
	if !readable || j.stray {
		return Picture{Key: true, Irregular: true}, nil
	}
	p := Picture{Entry: Closed, Key: true, Disposable: true}
	if !j.Quantisers || j.Field || m.huffman.check(j.Huffman) != nil {
		return p, errSharedTables
	}
	return p, cmp.Or(m.precision.check(j.precision), m.size.check(image.Pt(j.Width, j.Height)))
}
