package bitstream

import (
	mathbits "math/bits"
	"regexp"
	"strconv"
)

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
