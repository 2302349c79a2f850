package imagefile

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"iter"
	"slices"

	"github.com/framepipe/framepipe/internal/frame"
)

// The JPEG markers that are read.
const (
	jpegBaseline      = 0xc0
	jpegExtended      = 0xc1
	jpegProgressive   = 0xc2
	jpegHuffmanTables = 0xc4
	jpegEnd           = 0xd9
	jpegScan          = 0xda
	jpegQuantisers    = 0xdb
	jpegJFIF          = 0xe0
	jpegEXIF          = 0xe1
	jpegProfile       = 0xe2
	jpegComment       = 0xfe
)

var jpegOpening = []byte{0xff, 0xd8}

// JPEG is what a picture's header says, up to its first scan.
type JPEG struct {
	// Start and End are the header's offsets. A camera may send other bytes before it.
	Start, End    int
	Width, Height int
	Orientation   frame.Orientation
	// Density is the pixel aspect as the JFIF segment has it, if there is one.
	Density [4]byte
	// Huffman and Quantisers say which kinds of table it has.
	Huffman, Quantisers bool
	// BottomUp marks the work of an encoder that stores video that way.
	BottomUp bool

	// Field marks half of an interlaced frame.
	Field     bool
	Precision byte
	// Stray is set where some bytes belong to no segment. Decoders pass over them.
	Stray bool
}

// jpegSegment is a marker and its content, and where they lie in the file.
type jpegSegment struct {
	marker     byte
	content    []byte
	start, end int
}

// jpegSegments yields the segments of a picture's header, and passes over stray bytes. If the
// header is whole, the last is that of the first scan, without its content.
func jpegSegments(file []byte) iter.Seq[jpegSegment] {
	return func(yield func(jpegSegment) bool) {
		_, rest, _ := bytes.Cut(file, jpegOpening)
		for len(rest) >= 4 {
			at, marker, size := len(file)-len(rest), rest[1], 2+int(binary.BigEndian.Uint16(rest[2:]))
			switch {
			case rest[0] != 0xff || marker == 0xff:
				size = 1
			case marker == jpegScan:
				yield(jpegSegment{marker, nil, at, at})
				return
			case size < 4 || size > len(rest) || !yield(jpegSegment{marker, rest[4:size], at, at + size}):
				return
			}
			rest = rest[size:]
		}
	}
}

// ReadJPEG reads the header of a picture, and reports whether it is whole.
func ReadJPEG(packet []byte) (j JPEG, readable bool) {
	j.Start, j.End = bytes.Index(packet, jpegOpening), len(jpegOpening)
	for s := range jpegSegments(packet) {
		j.Stray, j.End = j.Stray || s.start != j.End, s.end
		if s.marker == jpegScan {
			return j, j.Precision != 0
		}
		j.read(s.marker, s.content)
	}
	return j, false
}

func (j *JPEG) read(marker byte, content []byte) {
	switch marker {
	case jpegBaseline, jpegExtended, jpegProgressive:
		var fields [5]byte
		copy(fields[:], content)
		j.Precision, j.Height, j.Width = fields[0], int(binary.BigEndian.Uint16(fields[1:])), int(binary.BigEndian.Uint16(fields[3:]))
	case jpegHuffmanTables:
		j.Huffman = true
	case jpegQuantisers:
		j.Quantisers = true
	case jpegJFIF:
		if len(content) >= 12 && string(content[:4]) == "JFIF" {
			copy(j.Density[:], content[8:])
		}
		j.Field = len(content) > 4 && string(content[:4]) == "AVI1" && content[4] != 0
	case jpegEXIF:
		if tiff, found := bytes.CutPrefix(content, []byte("Exif\x00\x00")); found {
			j.Orientation = EXIFOrientation(tiff)
		}
	case jpegComment:
		j.BottomUp = j.BottomUp || bytes.HasPrefix(content, []byte("Intel(R) JPEG Library, version 1")) || bytes.HasPrefix(content, []byte("Metasoft MJPEG Codec"))
	}
}

// EndsJPEG reports whether the bytes after a header hold the marker that ends a picture.
func EndsJPEG(scans []byte) bool { return bytes.Contains(scans, []byte{0xff, jpegEnd}) }

// DescribeJPEG returns what a picture's header says beside its pixels.
func DescribeJPEG(file []byte) *frame.Still {
	var still frame.Still
	var fromEXIF frame.Density
	var parts [][]byte
	for segment := range jpegSegments(file) {
		marker, content := segment.marker, segment.content
		if jfif, is := bytes.CutPrefix(content, []byte("JFIF\x00")); is && marker == jpegJFIF {
			still.Density = jfifDensity(jfif)
		} else if tiff, is := bytes.CutPrefix(content, []byte("Exif\x00\x00")); is && marker == jpegEXIF {
			fromEXIF = EXIFDensity(tiff)
		} else if part, is := bytes.CutPrefix(content, []byte("ICC_PROFILE\x00")); is && marker == jpegProfile && len(part) >= 2 {
			parts = append(parts, part)
		} else if marker == jpegBaseline || marker == jpegExtended || marker == jpegProgressive {
			still.Gray = len(content) > 5 && content[5] == 1
		}
	}
	still.Density, still.Profile = cmp.Or(still.Density, fromEXIF), joinProfile(parts)
	return &still
}

func jfifDensity(jfif []byte) frame.Density {
	if len(jfif) < 7 {
		return frame.Density{}
	}
	// Any other unit only gives the pixels' aspect.
	unitsPerInch := map[byte]float64{1: 1, 2: 2.54}[jfif[2]]
	return frame.Density{X: unitsPerInch * float64(binary.BigEndian.Uint16(jfif[3:])), Y: unitsPerInch * float64(binary.BigEndian.Uint16(jfif[5:]))}
}

// joinProfile takes parts that begin with their number and their count. It returns nil if one is missing.
func joinProfile(parts [][]byte) (profile []byte) {
	slices.SortFunc(parts, func(a, b []byte) int { return cmp.Compare(a[0], b[0]) })
	for i, part := range parts {
		if int(part[0]) != i+1 || int(part[1]) != len(parts) {
			return nil
		}
		profile = append(profile, part[2:]...)
	}
	return profile
}
