package sheet

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"
	"os"
	"slices"
)

// mark is a comment at the start of each sheet. Without it, a file is not ours to replace.
const mark = "framepipe contact sheet"

// marked puts the mark in a JPEG file after its first marker, or in a PNG file after its header.
func marked(file []byte) []byte {
	if bytes.HasPrefix(file, []byte("\xff\xd8")) {
		return slices.Concat(file[:2], []byte{0xff, 0xfe, 0, byte(len(mark) + 2)}, []byte(mark), file[2:])
	}
	const headerEnd = 33
	chunk := []byte("tEXtComment\x00" + mark)
	length, checksum := binary.BigEndian.AppendUint32(nil, uint32(len(chunk)-4)), binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE(chunk))
	return slices.Concat(file[:headerEnd], length, chunk, checksum, file[headerEnd:])
}

func isSheet(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	start, _ := io.ReadAll(io.LimitReader(file, 128))
	return bytes.Contains(start, []byte(mark))
}
