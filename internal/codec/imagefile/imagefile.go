// Package imagefile reads what JPEG, PNG, WebP, TIFF and PGM files say beside their pixels, such as their orientation.
package imagefile

import (
	"bytes"
	"encoding/binary"
	mathbits "math/bits"
	"regexp"
	"strconv"

	"github.com/framepipe/framepipe/internal/frame"
)

// The tags that are read.
const (
	orientationTag = 0x112
	xResolutionTag = 0x11a
	yResolutionTag = 0x11b
	unitTag        = 0x128
)

// exifOrientations go by the tag's values.
var exifOrientations = map[uint16]frame.Orientation{
	2: frame.MirrorX, 3: frame.Rotate180, 4: frame.MirrorY,
	5: frame.Transpose, 6: frame.Rotate90, 7: frame.Transpose | frame.Rotate180, 8: frame.Rotate270,
}

// inchesPerUnit goes by the unit tag's values. Without the tag, the unit is the inch.
var inchesPerUnit = map[uint16]float64{0: 1, 2: 1, 3: 1 / 2.54}

// EXIFOrientation reads the orientation from EXIF data.
func EXIFOrientation(tiff []byte) frame.Orientation {
	return exifOrientations[exif(tiff).short(orientationTag)]
}

// EXIFDensity reads the resolution from EXIF data.
func EXIFDensity(tiff []byte) frame.Density {
	e := exif(tiff)
	inches, known := inchesPerUnit[e.short(unitTag)]
	if !known {
		return frame.Density{}
	}
	return frame.Density{X: e.rational(xResolutionTag) / inches, Y: e.rational(yResolutionTag) / inches}
}

// exif is a TIFF header and directories. What it lacks reads as zero.
type exif []byte

func (e exif) order() binary.ByteOrder {
	if e[0] == 'I' {
		return binary.LittleEndian
	}
	return binary.BigEndian
}

// value returns the four bytes of a field in the first directory, or nil.
func (e exif) value(tag uint16) []byte {
	const fieldSize = 12
	if len(e) < 8 {
		return nil
	}
	order := e.order()
	directory := int(order.Uint32(e[4:]))
	for i := 0; directory+2+(i+1)*fieldSize <= len(e) && i < int(order.Uint16(e[directory:])); i++ {
		if field := e[directory+2+i*fieldSize:]; order.Uint16(field) == tag {
			return field[8:fieldSize]
		}
	}
	return nil
}

func (e exif) short(tag uint16) uint16 {
	if value := e.value(tag); value != nil {
		return e.order().Uint16(value)
	}
	return 0
}

func (e exif) rational(tag uint16) float64 {
	value := e.value(tag)
	if value == nil {
		return 0
	}
	at := int(e.order().Uint32(value))
	if at+8 > len(e) || e.order().Uint32(e[at+4:]) == 0 {
		return 0
	}
	return float64(e.order().Uint32(e[at:])) / float64(e.order().Uint32(e[at+4:]))
}

// PNGOrientation reads a PNG's eXIf chunk, which libavcodec 5 passes over.
func PNGOrientation(file []byte) frame.Orientation {
	const overhead = 12 // length, type and checksum
	rest, isPNG := bytes.CutPrefix(file, []byte("\x89PNG\r\n\x1a\n"))
	for isPNG && len(rest) >= overhead {
		size := int(binary.BigEndian.Uint32(rest))
		if size > len(rest)-overhead {
			break
		} else if string(rest[4:8]) == "eXIf" {
			return EXIFOrientation(rest[8:][:size])
		}
		rest = rest[overhead+size:]
	}
	return frame.Upright
}

// InflatedChunks returns the names, within some PNG chunks, of those that hold compressed text or a large profile.
// Deflate packs up to 1032 bytes into one, so the profiles that are left stay under 16.7 MB.
func InflatedChunks(chunks []byte) (names [][]byte) {
	const overhead, maxPackedProfile = 12, 16_000
	for len(chunks) >= overhead {
		size := int(binary.BigEndian.Uint32(chunks))
		if name := string(chunks[4:8]); name == "zTXt" || name == "iTXt" || name == "iCCP" && size > maxPackedProfile {
			names = append(names, chunks[4:8])
		}
		chunks = chunks[min(overhead+size, len(chunks)):]
	}
	return names
}

// webPChunk returns the content of a WebP file's first chunk of a kind, or nil.
func webPChunk(file []byte, kind string) []byte {
	const fileHeader, header = 12, 8
	for rest := file[min(fileHeader, len(file)):]; len(rest) >= header; {
		size := int(binary.LittleEndian.Uint32(rest[4:]))
		if size > len(rest)-header {
			break
		} else if string(rest[:4]) == kind {
			return rest[header:][:size]
		}
		rest = rest[min(header+size+size%2, len(rest)):]
	}
	return nil
}

// IsAnimatedWebP reports whether a WebP file is an animation.
func IsAnimatedWebP(file []byte) bool { return webPChunk(file, "ANIM") != nil }

// WebPOrientation reads a WebP file's EXIF chunk, on which some writers leave JPEG's prefix.
func WebPOrientation(file []byte) frame.Orientation {
	return EXIFOrientation(bytes.TrimPrefix(webPChunk(file, "EXIF"), []byte("Exif\x00\x00")))
}

// pgmHeader has a width, a height and the largest value, with comments anywhere between.
var pgmHeader = regexp.MustCompile(`^P[25](?:(?:\s|#.*\n)+(\d+)){3}`)

// PGMBits returns the depth of a PGM picture whose largest value is a power of two less one, or else 0.
func PGMBits(file []byte) int {
	header := pgmHeader.FindSubmatch(file)
	if header == nil {
		return 0
	}
	largest, err := strconv.ParseUint(string(header[1]), 10, 16)
	if err != nil || largest&(largest+1) != 0 {
		return 0
	}
	return mathbits.Len64(largest)
}
