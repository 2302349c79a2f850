package still

import (
	"bytes"
	"encoding/binary"
	"image"
	"image/color"
	"image/jpeg"
	"image/png"
	"io"
	"math"
	"slices"
	"testing"

	"github.com/framepipe/framepipe/internal/frame"
)

// withChecksums mends those of a PNG's chunks, so that a change gets past them.
func withChecksums(file []byte) []byte {
	file = slices.Clip(bytes.Clone(file))
	for rest, is := bytes.CutPrefix(file, []byte(pngSignature)); is && len(rest) >= 12; {
		size := int(binary.BigEndian.Uint32(rest))
		if size > len(rest)-12 {
			break
		}
		binary.BigEndian.PutUint32(rest[8+size:], pngChecksum(string(rest[4:8]), rest[8:8+size]))
		rest = rest[12+size:]
	}
	return file
}

// bmpOf returns a file of 3 by 2 pixels, with room for masks or a palette.
func bmpOf(headerSize, depth, compression uint32) []byte {
	pixelsAt := bmpInfoAt + headerSize + 16
	file := append(append([]byte("BM"), make([]byte, pixelsAt-2)...), bytes.Repeat([]byte{1, 0, 0xf3}, 8)...)
	for at, value := range map[int]uint32{
		bmpPixelsAt: pixelsAt, bmpInfoAt: headerSize, bmpWidthAt: 3, bmpHeightAt: 2, bmpDepthAt - 2: depth<<16 | 1, bmpCompressionAt: compression,
		bmpDensityAt: 2835, bmpMasksAt: 0xf800, bmpMasksAt + 4: 0x7e0, bmpMasksAt + 8: 0x1f,
	} {
		binary.LittleEndian.PutUint32(file[at:], value)
	}
	return file
}

func addStills(f *testing.F) {
	size := image.Rect(0, 0, 3, 2)
	for _, picture := range []image.Image{
		image.NewGray(size), image.NewGray16(size), image.NewNRGBA(size), image.NewNRGBA64(size), image.NewPaletted(size, color.Palette{color.White, color.Transparent}),
	} {
		var file bytes.Buffer
		if err := png.Encode(&file, picture); err != nil {
			f.Fatal(err)
		}
		f.Add(file.Bytes())
	}
	for _, depth := range []uint32{1, 8, 16, 24, 32} {
		f.Add(bmpOf(infoHeader, depth, bmpPlain))
		f.Add(bmpOf(v5Header, depth, bmpMasked))
	}
	var file bytes.Buffer
	if err := jpeg.Encode(&file, image.NewGray(size), nil); err != nil {
		f.Fatal(err)
	}
	labels := "\xff\xe0\x00\x0eJFIF\x00\x01\x01\x01\x01\x2c\x01\x2c\xff\xe2\x00\x12ICC_PROFILE\x00\x01\x01ab\xff\xe1\x00\x10Exif\x00\x00II*\x00\x08\x00\x00\x00"
	f.Add(slices.Insert(file.Bytes(), 2, []byte(labels)...))
}

// decodeOnto returns the pixels of a file, as decoded into a picture that held one value before.
func decodeOnto(t *testing.T, file io.Reader, before byte) ([]byte, error) {
	d, err := readHeader(file)
	if err != nil {
		t.Fatal(err)
	}
	picture, err := frame.NewPicture(d.header().Shape)
	if err != nil {
		t.Fatal(err)
	}
	defer picture.Release()
	for i := range picture.Planes[0].Data {
		picture.Planes[0].Data[i] = before
	}
	if err := d.decode(picture, func(float64) error { return nil }); err != nil {
		return nil, err
	}
	return picture.AppendPacked(nil)
}

func FuzzStills(f *testing.F) {
	addStills(f)
	f.Fuzz(func(t *testing.T, file []byte) {
		file = withChecksums(file)
		if s := Describe(file); s != nil && (len(s.Profile) > maxProfile || !(s.Density.X >= 0 && s.Density.Y >= 0) || math.IsInf(s.Density.X+s.Density.Y, 0)) {
			t.Fatalf("it is described as %+v", s)
		}
		d, err := readHeader(bytes.NewReader(file))
		if err != nil {
			return
		}
		// The limits are checked on the size that is claimed, and memory is taken by the header's.
		h := d.header()
		if width, height := claimedSize(file); width != h.Width || height != h.Height {
			t.Fatalf("it claims %dx%d, and has %dx%d", width, height, h.Width, h.Height)
		} else if h.unsupported != nil || min(width, height) < 1 || max(width, height) > 256 {
			return
		}
		onBlack, err := decodeOnto(t, bytes.NewReader(file), 0)
		if onWhite, _ := decodeOnto(t, bytes.NewReader(file), 0xff); err == nil && !bytes.Equal(onBlack, onWhite) {
			t.Fatalf("some of the %v pixels are left as they were", h.Shape)
		}
	})
}
