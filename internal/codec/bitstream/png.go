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
			return EXIFOrientation(rest[8:][:size])
		}
		rest = rest[overhead+size:]
	}
	return frame.Upright
}
