package stills

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"hash/adler32"
	"hash/crc32"
	"math"
	"slices"

	"github.com/framepipe/framepipe/tests/fixtures"
)

// scanPeriod is how often a scan's rows repeat. No strip is as high.
const scanPeriod = 200

// scanColor is smooth, so that it survives any encoding and resizing. scanInPython is the same.
func scanColor(channel, x, y int) byte {
	return byte(128 + 60*math.Sin(2*math.Pi*float64(y)/scanPeriod+float64(channel)) + 60*math.Sin(float64(x)/300-float64(2*channel)))
}

const scanInPython = `
from math import sin, pi
def check_scan(picture, scale, tolerance, left=0, top=0):
    for y in range(1, picture.height - 1):
        for x in 1, y * 37 % (picture.width - 2) + 1, picture.width - 2:
            at_x, at_y = left + (x + 0.5) * scale - 0.5, top + (y + 0.5) * scale - 0.5
            want = [128 + 60 * sin(2 * pi * at_y / 200 + c) + 60 * sin(at_x / 300 - 2 * c) for c in range(3)]
            got = picture.getpixel((x, y))
            assert all(abs(a - b) <= tolerance for a, b in zip(got, want)), (x, y, got, want)
`

func pngChunk(name string, content []byte) []byte {
	body := append([]byte(name), content...)
	return binary.BigEndian.AppendUint32(append(binary.BigEndian.AppendUint32(nil, uint32(len(content))), body...), crc32.ChecksumIEEE(body))
}

func pngStart(width, height int, colorType byte) []byte {
	size := binary.BigEndian.AppendUint64(nil, uint64(width)<<32|uint64(height))
	return append([]byte("\x89PNG\r\n\x1a\n"), pngChunk("IHDR", append(size, 8, colorType, 0, 0, 0))...)
}

const rgbType, rgbaType = 2, 6

// scanPNG returns an opaque RGBA file at 300 dpi, whose height is a multiple of scanPeriod.
// It is quick, as it compresses one period and repeats the result.
func scanPNG(width, height int) []byte {
	var rows []byte
	for y := range scanPeriod {
		rows = append(rows, 0)
		for x := range width {
			rows = append(rows, scanColor(0, x, y), scanColor(1, x, y), scanColor(2, x, y), 255)
		}
	}
	var period bytes.Buffer
	compressor := fixtures.Must(flate.NewWriter(&period, flate.BestSpeed))
	fixtures.Must(compressor.Write(rows))
	fixtures.Must(0, compressor.Flush())

	const perMetre = 11811
	density := append(binary.BigEndian.AppendUint64(nil, perMetre<<32|perMetre), 1)
	parts := [][]byte{pngStart(width, height, rgbaType), pngChunk("pHYs", density), pngChunk("IDAT", []byte{0x78, 1})}
	chunk, checksum := pngChunk("IDAT", period.Bytes()), adler32.New()
	for range height / scanPeriod {
		parts = append(parts, chunk)
		fixtures.Must(checksum.Write(rows))
	}
	lastBlock := []byte{1, 0, 0, 0xff, 0xff}
	return slices.Concat(append(parts, pngChunk("IDAT", checksum.Sum(lastBlock)), pngChunk("IEND", nil))...)
}
