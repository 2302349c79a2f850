package jpeg

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
)

// The markers that are read or written.
const (
	markerBaseline = 0xc0
	markerRestart0 = 0xd0
	markerStart    = 0xd8
	markerEnd      = 0xd9
	markerScan     = 0xda
	markerInterval = 0xdd
	markerJFIF     = 0xe0
	markerProfile  = 0xe2
)

// segment is a marker and its content.
type segment struct {
	marker  byte
	content []byte
}

func (s segment) equal(other segment) bool {
	return s.marker == other.marker && bytes.Equal(s.content, other.content)
}

// header is a file's segments, up to and including that which opens the first scan.
type header []segment

var errMalformed = errors.New("the encoder's output is not a JPEG file")

// split parts a file into its header and all that follows, both of which point into it.
func split(file []byte) (h header, rest []byte, err error) {
	rest, ok := bytes.CutPrefix(file, []byte{0xff, markerStart})
	for ok && len(rest) >= 4 && rest[0] == 0xff {
		if rest[1] == 0xff { // a fill byte
			rest = rest[1:]
			continue
		}
		marker, end := rest[1], 2+int(binary.BigEndian.Uint16(rest[2:]))
		if end < 4 || end > len(rest) {
			break
		}
		h, rest = append(h, segment{marker, rest[4:end]}), rest[end:]
		if marker == markerScan {
			return h, rest, nil
		}
	}
	return nil, nil, errMalformed
}

// find returns the content of the first segment with that marker, or nil.
func (h header) find(marker byte) []byte {
	if i := slices.IndexFunc(h, func(s segment) bool { return s.marker == marker }); i >= 0 {
		return h[i].content
	}
	return nil
}

// bytes returns the start of a file with this header.
func (h header) bytes() []byte {
	file := []byte{0xff, markerStart}
	for _, s := range h {
		file = binary.BigEndian.AppendUint16(append(file, 0xff, s.marker), uint16(2+len(s.content)))
		file = append(file, s.content...)
	}
	return file
}

// codedData returns a scan's data, if nothing but the file's end follows it.
func codedData(rest []byte) ([]byte, error) {
	for at := 0; ; at++ {
		next := bytes.IndexByte(rest[at:], 0xff)
		at += next
		if next < 0 || at+1 == len(rest) {
			return nil, errMalformed
		}
		switch rest[at+1] {
		case 0, 0xff: // a data byte, or a fill byte, which may precede any marker
		case markerEnd:
			return rest[:at], nil
		default:
			return nil, fmt.Errorf("%w: one has several scans, or restart markers of its own", errUnjoinable)
		}
	}
}
