package bitstream

import (
	"encoding/binary"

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
