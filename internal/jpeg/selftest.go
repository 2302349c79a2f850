//go:build cuda

package jpeg

import (
	"bytes"
	"fmt"
	"image"
	imagejpeg "image/jpeg"

	"github.com/framepipe/framepipe/internal/frame"
)

// selfTest encodes a small picture on both back ends and compares what a third
// decoder, Go's, makes of the two files.
func (g *gpu) selfTest() error {
	// Two correct encoders differ by their rounding, a few levels at this quality.
	const quality, tolerance = 95, 4
	picture, err := frame.NewPattern(frame.Shape{Format: frame.I420, Width: 150, Height: 86})
	if err != nil {
		return err
	}
	defer picture.Release()
	var samples [2][]byte
	for i, encode := range []encodeFunc{g.encode, encodeOnCPU} {
		file, err := encode.file(picture, quality)
		if err != nil {
			return err
		}
		decoded, err := imagejpeg.Decode(bytes.NewReader(file))
		if err != nil {
			return err
		}
		yuv, ok := decoded.(*image.YCbCr)
		if !ok || yuv.SubsampleRatio != image.YCbCrSubsampleRatio420 || yuv.Rect != image.Rect(0, 0, picture.Width, picture.Height) {
			return fmt.Errorf("its output is not 4:2:0 of %dx%d", picture.Width, picture.Height)
		}
		for at := range picture.Width * picture.Height {
			pixel := yuv.YCbCrAt(at%picture.Width, at/picture.Width)
			samples[i] = append(samples[i], pixel.Y, pixel.Cb, pixel.Cr)
		}
	}
	var difference byte
	for i, sample := range samples[0] {
		difference = max(difference, max(sample, samples[1][i])-min(sample, samples[1][i]))
	}
	if difference > tolerance {
		return fmt.Errorf("its picture is up to %d levels from libjpeg-turbo's", difference)
	}
	return nil
}
