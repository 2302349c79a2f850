package still

import (
	"encoding/binary"
	"io"
	"math/bits"

	"github.com/framepipe/framepipe/internal/frame"
)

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
