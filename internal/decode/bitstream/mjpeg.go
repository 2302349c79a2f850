package bitstream

import (
	"bytes"
	"encoding/binary"
	"errors"
)

// The JPEG markers before a scan that bear on other frames.
const (
	jpegBaseline      = 0xc0
	jpegExtended      = 0xc1
	jpegProgressive   = 0xc2
	jpegHuffmanTables = 0xc4
	jpegScan          = 0xda
	jpegQuantisers    = 0xdb
	jpegApplication0  = 0xe0
)

var errSharedTables = errors.New("the video's JPEG frames share tables or are single fields")

// mjpeg makes sure that each JPEG stands alone. One that lacks a table takes it
// from the last that had it.
type mjpeg struct {
	selfContained
	huffman steady[bool]
	// A decoder takes its first picture for a field if it is lower than the container says.
	size steady[string]
}

func (m *mjpeg) Inspect(packet []byte) (Picture, error) {
	var huffman, quantisers, field bool
	var size string
	rest, regular := bytes.CutPrefix(packet, []byte{0xff, 0xd8})
	for regular && len(rest) >= 4 && rest[1] != jpegScan {
		end := 2 + int(binary.BigEndian.Uint16(rest[2:]))
		if regular = rest[0] == 0xff && end >= 4 && end <= len(rest); !regular {
			break
		}
		switch content := rest[4:end]; rest[1] {
		case jpegBaseline, jpegExtended, jpegProgressive:
			size = string(content[:min(len(content), 5)])
		case jpegHuffmanTables:
			huffman = true
		case jpegQuantisers:
			quantisers = true
		case jpegApplication0:
			field = len(content) > 4 && string(content[:4]) == "AVI1" && content[4] != 0
		}
		rest = rest[end:]
	}
	if !regular || len(rest) < 4 || size == "" {
		return Picture{Key: true, Irregular: true}, nil
	}
	p := Picture{Entry: Closed, Key: true, Disposable: true}
	if !quantisers || field || m.huffman.check(huffman) != nil {
		return p, errSharedTables
	}
	return p, m.size.check(size)
}
