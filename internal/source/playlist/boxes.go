package playlist

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strings"
)

var firstBoxes = strings.Fields("ftyp styp sidx moov moof emsg prft")

// IsMP4 reports whether a body begins as an MP4 file or fragment does.
func IsMP4(body *bufio.Reader) bool {
	start, _ := body.Peek(8)
	return len(start) == 8 && slices.Contains(firstBoxes, string(start[4:]))
}

// WholeBoxes fails for an MP4 part that ends within a box, for which a demuxer would take the next part as the
// rest. Where the length is not negative, it fails before it gives any of that box.
func WholeBoxes(body *bufio.Reader, length int64) io.Reader {
	return &boxReader{body: body, length: length}
}

type boxReader struct {
	body *bufio.Reader
	// boxEnd is negative in a box that takes up the rest.
	length, offset, boxEnd int64
}

func (r *boxReader) Read(to []byte) (int, error) {
	if r.offset == r.boxEnd {
		if err := r.enterBox(); err != nil {
			return 0, err
		}
	}
	if r.boxEnd >= 0 {
		to = to[:min(int64(len(to)), r.boxEnd-r.offset)]
	}
	n, err := r.body.Read(to)
	r.offset += int64(n)
	if errors.Is(err, io.EOF) && r.offset < r.boxEnd {
		err = errCut
	}
	return n, err
}

func (r *boxReader) enterBox() error {
	header, err := r.body.Peek(16)
	if len(header) == 0 || err != nil && !errors.Is(err, io.EOF) {
		return err
	} else if len(header) < 8 {
		return errCut
	}
	size := int64(binary.BigEndian.Uint32(header))
	if size == 1 && len(header) == 16 {
		size = int64(binary.BigEndian.Uint64(header[8:]))
	}
	r.boxEnd += size
	if size == 0 {
		r.boxEnd = -1
	} else if r.boxEnd < r.offset+8 || r.length >= 0 && r.boxEnd > r.length {
		return errCut
	}
	return nil
}
