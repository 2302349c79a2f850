package bitstream

import (
	"bytes"
	"encoding/binary"

	"github.com/framepipe/framepipe/internal/frame"
)

// PNGOrientation reads a PNG's eXIf chunk, which libavcodec 5 passes over.
func PNGOrientation(file []byte) frame.Orientation {
	const overhead = 12 // length, type and checksum
	rest, isPNG := bytes.CutPrefix(file, []byte("\x89PNG\r\n\x1a\n"))
	for isPNG && len(rest) >= overhead {
		size := int(binary.BigEndian.Uint32(rest))
		if size > len(rest)-overhead {
			break
		} else if string(rest[4:8]) == "eXIf" {
			return exifOrientation(rest[8:][:size])
		}
		rest = rest[overhead+size:]
	}
	return frame.Upright
}

// exifOrientations go by the tag's values.
var exifOrientations = map[uint16]frame.Orientation{
	2: frame.MirrorX, 3: frame.Rotate180, 4: frame.MirrorY,
	5: frame.Transpose, 6: frame.Rotate90, 7: frame.Transpose | frame.Rotate180, 8: frame.Rotate270,
}

func exifOrientation(tiff []byte) frame.Orientation {
	const orientationTag, fieldSize = 0x112, 12
	var order binary.ByteOrder = binary.BigEndian
	if len(tiff) < 8 {
		return frame.Upright
	} else if tiff[0] == 'I' {
		order = binary.LittleEndian
	}
	directory := int(order.Uint32(tiff[4:]))
	for i := 0; directory+2+(i+1)*fieldSize <= len(tiff) && i < int(order.Uint16(tiff[directory:])); i++ {
		if field := tiff[directory+2+i*fieldSize:]; order.Uint16(field) == orientationTag {
			return exifOrientations[order.Uint16(field[8:])]
		}
	}
	return frame.Upright
}
