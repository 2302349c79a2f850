package bitstream

import (
	"bytes"
	"encoding/binary"

	"github.com/framepipe/framepipe/internal/frame"
)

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

// webPOrientation allows for the writers that leave JPEG's prefix on the EXIF data.
func webPOrientation(file []byte) frame.Orientation {
	return EXIFOrientation(bytes.TrimPrefix(webPChunk(file, "EXIF"), []byte("Exif\x00\x00")))
}
