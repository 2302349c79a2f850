// Package still reads PNG and BMP files that are too large for FFmpeg, and what any
// PNG, BMP or JPEG file says of its colour and its size on paper.
package still

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"

	"github.com/framepipe/framepipe/internal/codec/imagefile"
	"github.com/framepipe/framepipe/internal/frame"
)

// maxProfile is the most that a JPEG file holds. A larger profile is left out.
const maxProfile = 255 * 65519

// Header is what a PNG or BMP file says before its pixels.
type Header struct {
	// Codec and Pixels are FFmpeg's names, such as "png" and "rgb24".
	Codec, Pixels string
	// Shape is that of the decoded picture.
	frame.Shape
	Orientation frame.Orientation
	Still       frame.Still

	// unsupported, if set, is why only FFmpeg can read the pixels.
	unsupported error
}

// Video describes the picture as a video of one frame, at the rate that FFmpeg gives a still.
func (h *Header) Video() frame.Video {
	return frame.Video{
		Shape: h.Shape, Color: frame.Untagged.Resolve(h.Shape), Orientation: h.Orientation,
		PixelAspect: cmp.Or(h.Still.Density.PixelAspect(), frame.Square), Rate: frame.Ratio{Num: 25, Den: 1},
	}
}

func (h *Header) header() *Header { return h }

// decoder is a file that has been read up to its pixels.
type decoder interface {
	header() *Header
	// decode fills a picture of the header's shape, and completes the header with what
	// comes later. That may change the format to another of the same layout.
	decode(to *frame.Picture, progress func(share float64) error) error
}

var (
	errTruncated = errors.New("the file is cut short")
	errOtherKind = errors.New("not a PNG or BMP file")
)

// truncation names the end of a file that should have gone on.
func truncation(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errTruncated
	}
	return err
}

// signatureSize is enough of a file to tell its kind and its picture's size.
const signatureSize = 26

// claimedSize returns zeros unless start begins a PNG or BMP file.
func claimedSize(start []byte) (width, height int) {
	switch {
	case isPNG(start):
		return pngSize(start)
	case isBMP(start):
		return bmpSize(start)
	}
	return 0, 0
}

func readHeader(file io.Reader) (d decoder, err error) {
	start := make([]byte, signatureSize)
	if _, err := io.ReadFull(file, start); err != nil {
		return nil, truncation(err)
	}
	file = io.MultiReader(bytes.NewReader(start), file)
	switch {
	case isPNG(start):
		d, err = readPNGHeader(file)
	case isBMP(start):
		d, err = readBMPHeader(file)
	default:
		err = errOtherKind
	}
	return d, truncation(err)
}

// Describe returns what a whole PNG, BMP or JPEG file says beside its pixels, or nil for
// any other file. It leaves damage to the decoder.
func Describe(file []byte) *frame.Still {
	if bytes.HasPrefix(file, []byte{0xff, 0xd8, 0xff}) {
		return imagefile.DescribeJPEG(file)
	}
	d, err := readHeader(bytes.NewReader(file))
	if err != nil {
		return nil
	}
	if bmp, is := d.(*bmpFile); is {
		_ = bmp.readProfile()
	}
	return new(d.header().Still)
}

const inchesPerMetre = 1000 / 25.4

func perMetre(x, y uint32) frame.Density {
	return frame.Density{X: float64(x) / inchesPerMetre, Y: float64(y) / inchesPerMetre}
}

// allGray reports whether a palette, of entries that begin with three samples, has no colour.
func allGray(palette []byte, entrySize int) bool {
	for entry := range slices.Chunk(palette, entrySize) {
		if len(entry) < 3 || entry[0] != entry[1] || entry[1] != entry[2] {
			return false
		}
	}
	return true
}
