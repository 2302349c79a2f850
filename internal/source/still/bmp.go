package still

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"slices"

	"github.com/framepipe/framepipe/internal/frame"
)

// Where the headers have their fields, from the start of the file.
const (
	bmpPixelsAt      = 10
	bmpInfoAt        = 14
	bmpWidthAt       = 18
	bmpHeightAt      = 22
	bmpDepthAt       = 28
	bmpCompressionAt = 30
	bmpDensityAt     = 38
	bmpColorsAt      = 46
	bmpMasksAt       = 54
	bmpSpaceAt       = 70
	bmpProfileAt     = 126

	// OS/2's header is shorter, and has these elsewhere.
	coreHeightAt, coreDepthAt = 20, 24
)

// The sizes of the header's versions: OS/2's, and Windows' first and last.
const coreHeader, infoHeader, v5Header = 12, 40, 124

var bmpHeaderSizes = []int{coreHeader, infoHeader, 52, 56, 64, 108, v5Header}

// The compressions that are none.
const bmpPlain, bmpMasked, bmpAlphaMasked = 0, 3, 6

var errBMPHeader = errors.New("the BMP header is damaged")

// bmpStart is a file's start. What lies past its end reads as zero.
type bmpStart []byte

func (s bmpStart) word(at int) uint32 {
	var word [4]byte
	copy(word[:], s[min(at, len(s)):])
	return binary.LittleEndian.Uint32(word[:])
}

func (s bmpStart) half(at int) int { return int(uint16(s.word(at))) }

func (s bmpStart) headerSize() int { return int(s.word(bmpInfoAt)) }

func isBMP(start []byte) bool {
	return len(start) >= signatureSize && string(start[:2]) == "BM" && slices.Contains(bmpHeaderSizes, bmpStart(start).headerSize())
}

func bmpSize(start bmpStart) (width, height int) {
	if start.headerSize() == coreHeader {
		return start.half(bmpWidthAt), start.half(coreHeightAt)
	}
	height = int(int32(start.word(bmpHeightAt)))
	return int(int32(start.word(bmpWidthAt))), max(height, -height)
}

type bmpFile struct {
	Header
	file io.Reader
	// start is all that comes before the pixels, info the headers alone, and read how far the file has been read.
	start, info bmpStart
	read        int64

	depth   int
	topDown bool
	// palette holds blue, green and red, and masks select those and alpha.
	palette [256][3]byte
	masks   [4]uint32
}

func readBMPHeader(file io.Reader) (*bmpFile, error) {
	b := &bmpFile{Header: Header{Codec: "bmp"}, file: file, start: make(bmpStart, signatureSize)}
	if _, err := io.ReadFull(file, b.start); err != nil {
		return nil, err
	}
	headersEnd, pixelsAt := bmpInfoAt+b.start.headerSize(), int(b.start.word(bmpPixelsAt))
	if pixelsAt < headersEnd || pixelsAt > 2*maxProfile {
		return nil, fmt.Errorf("%w (it puts the pixels at byte %d)", errBMPHeader, pixelsAt)
	}
	b.start = append(b.start, make([]byte, pixelsAt-signatureSize)...)
	if _, err := io.ReadFull(file, b.start[signatureSize:]); err != nil {
		return nil, err
	}
	b.info, b.read = b.start[:headersEnd], int64(pixelsAt)
	b.Width, b.Height = bmpSize(b.info)
	b.depth = b.info.half(bmpDepthAt)
	if b.info.headerSize() == coreHeader {
		b.depth = b.info.half(coreDepthAt)
	} else {
		b.topDown = int32(b.info.word(bmpHeightAt)) < 0
	}
	b.Still.Density = perMetre(b.info.word(bmpDensityAt), b.info.word(bmpDensityAt+4))

	compression := b.info.word(bmpCompressionAt)
	switch b.depth {
	case 1, 2, 4, 8:
		b.readPalette()
	case 16, 24, 32:
		b.readMasks(compression)
	default:
		b.unsupported = fmt.Errorf("it is a BMP of %d bits a pixel", b.depth)
	}
	if compression != bmpPlain && (b.depth <= 8 || compression != bmpMasked && compression != bmpAlphaMasked) {
		b.unsupported = errors.New("it is a compressed BMP")
	}
	return b, nil
}

func (b *bmpFile) readPalette() {
	entrySize, colors := 4, 1<<b.depth
	if b.info.headerSize() == coreHeader {
		entrySize = 3
	} else if used := int(b.info.word(bmpColorsAt)); used > 0 {
		colors = min(colors, used)
	}
	entries := b.start[len(b.info):]
	entries = entries[:min(colors, len(entries)/entrySize)*entrySize]
	for i := range 1 << b.depth {
		if len(entries) == 0 { // without a palette, the numbers are levels of gray
			level := byte(i * 255 / (1<<b.depth - 1))
			b.palette[i] = [3]byte{level, level, level}
		} else if i*entrySize < len(entries) {
			b.palette[i] = [3]byte(entries[i*entrySize:])
		}
	}
	b.Pixels, b.Format, b.Still.Gray = "pal8", frame.BGR, allGray(entries, entrySize)
	if b.Still.Gray {
		b.Format = frame.Gray8
	}
}

// plainMasks are those of a pixel that lies in memory as BGRA.
var plainMasks = [4]uint32{0xff, 0xff00, 0xff0000, 0xff000000}

func (b *bmpFile) readMasks(compression uint32) {
	b.masks = plainMasks
	if b.depth == 16 {
		b.masks = [4]uint32{0x1f, 0x3e0, 0x7c00}
	}
	if compression != bmpPlain {
		// The first version of the header is followed by its masks, where later ones hold them.
		b.masks = [4]uint32{b.start.word(bmpMasksAt + 8), b.start.word(bmpMasksAt + 4), b.start.word(bmpMasksAt), b.info.word(bmpMasksAt + 12)}
		if compression == bmpAlphaMasked {
			b.masks[3] = b.start.word(bmpMasksAt + 12)
		}
	}
	b.Pixels, b.Format = "bgr24", frame.BGR
	if b.depth != 24 && b.masks[3] != 0 {
		b.Pixels, b.Format = "bgra", frame.FormatNamed("BGRA")
	}
}

// readProfile reads an embedded profile, which usually follows the pixels.
func (b *bmpFile) readProfile() error {
	const embedded = 0x4d424544 // "MBED"
	at, size := bmpInfoAt+int64(b.info.word(bmpProfileAt)), int64(b.info.word(bmpProfileAt+4))
	switch {
	case b.info.word(bmpSpaceAt) != embedded || size > maxProfile:
	case at+size <= int64(len(b.start)):
		b.Still.Profile = b.start[at:][:size]
	case at >= b.read:
		profile := make([]byte, size)
		if _, err := io.CopyN(io.Discard, b.file, at-b.read); err != nil {
			return err
		} else if _, err := io.ReadFull(b.file, profile); err != nil {
			return err
		}
		b.Still.Profile = profile
	}
	return nil
}

func (b *bmpFile) decode(to *frame.Picture, progress func(float64) error) error {
	stored, unpack := make([]byte, frame.RoundUp(b.Width*b.depth, 32)/8), b.unpacker()
	anyAlpha := false
	for i := range b.Height {
		if _, err := io.ReadFull(b.file, stored); err != nil {
			return err
		}
		row := to.Row(0, b.Height-1-i)
		if b.topDown {
			row = to.Row(0, i)
		}
		unpack(row, stored)
		for at := frame.AlphaComponent; b.Format.Alpha && !anyAlpha && at < len(row); at += 4 {
			anyAlpha = row[at] != 0
		}
		if err := progress(float64(i+1) / float64(b.Height)); err != nil {
			return err
		}
	}
	// Many programs leave the fourth byte zero, and mean nothing by it.
	if b.Format.Alpha && !anyAlpha {
		b.Format = frame.FormatNamed("BGRx")
	}
	b.read += int64(b.Height * len(stored))
	return b.readProfile()
}

// unpacker returns what makes a row of the picture of a row of the file.
func (b *bmpFile) unpacker() func(row, stored []byte) {
	switch {
	case b.depth <= 8:
		return b.lookUp
	case b.depth == 24 || b.depth == 32 && b.masks == plainMasks:
		return func(row, stored []byte) { copy(row, stored) }
	}
	fields := make([]bitField, b.Format.Components[0].Step)
	for i := range fields {
		fields[i] = newBitField(b.masks[i])
	}
	return func(row, stored []byte) {
		for i := range fields {
			fields[i].extract(row[i:], len(fields), stored, b.depth/8)
		}
	}
}

func (b *bmpFile) lookUp(row, stored []byte) {
	gray, depth, mask := b.Format == frame.Gray8, b.depth, byte(1<<b.depth-1)
	for x := range b.Width {
		bit := x * depth
		if color := &b.palette[stored[bit>>3]>>(8-depth-bit&7)&mask]; gray {
			row[x] = color[0]
		} else {
			*(*[3]byte)(row[3*x:]) = *color
		}
	}
}

// bitField is the top 8 bits, at most, of a sample within a pixel.
type bitField struct {
	shift  int
	mask   byte
	levels [256]byte
}

func newBitField(mask uint32) bitField {
	shift := max(bits.TrailingZeros32(mask), bits.Len32(mask)-8)
	f := bitField{shift: shift, mask: byte(mask >> shift)}
	for value := 1; value <= int(f.mask); value++ {
		f.levels[value] = byte((value*255 + int(f.mask)/2) / int(f.mask))
	}
	return f
}

// extract writes every step-th byte, from pixels of 2 or 4 bytes.
func (f *bitField) extract(to []byte, step int, stored []byte, pixelSize int) {
	for at := 0; at < len(to); at, stored = at+step, stored[pixelSize:] {
		pixel := uint32(binary.LittleEndian.Uint16(stored))
		if pixelSize == 4 {
			pixel = binary.LittleEndian.Uint32(stored)
		}
		to[at] = f.levels[byte(pixel>>f.shift)&f.mask]
	}
}
