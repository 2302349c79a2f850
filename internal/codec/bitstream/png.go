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
