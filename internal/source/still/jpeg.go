package still

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/framepipe/framepipe/internal/codec/bitstream"
	"github.com/framepipe/framepipe/internal/frame"
)

// The markers that are read.
const (
	jpegBaseline    = 0xc0
	jpegExtended    = 0xc1
	jpegProgressive = 0xc2
	jpegJFIF        = 0xe0
	jpegEXIF        = 0xe1
	jpegProfile     = 0xe2
)

func isJPEG(file []byte) bool { return bytes.HasPrefix(file, []byte{0xff, 0xd8, 0xff}) }

func describeJPEG(file []byte) *frame.Still {
	var still frame.Still
	var fromEXIF frame.Density
	var parts [][]byte
	for segment := range bitstream.JPEGSegments(file) {
		marker, content := segment.Marker, segment.Content
		if jfif, is := bytes.CutPrefix(content, []byte("JFIF\x00")); is && marker == jpegJFIF {
			still.Density = jfifDensity(jfif)
		} else if tiff, is := bytes.CutPrefix(content, []byte("Exif\x00\x00")); is && marker == jpegEXIF {
			fromEXIF = bitstream.EXIFDensity(tiff)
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
