//go:build cuda

package jpeg

import (
	"bytes"
	"errors"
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
	var decoded [2]*frame.Picture
	for i, encode := range []func(*frame.Picture, int, func([]byte)) error{g.encode, encodeOnCPU} {
		var file []byte
		if err := encode(picture, quality, func(lent []byte) { file = bytes.Clone(lent) }); err != nil {
			return err
		}
		if decoded[i], err = decode420(file); err != nil {
			return err
		}
	}
	difference, err := frame.MaxDifference(decoded[0], decoded[1])
	if err == nil && difference > tolerance {
		err = fmt.Errorf("its picture is up to %d levels from libjpeg-turbo's", difference)
	}
	return err
}

// goMemory is storage that the garbage collector frees.
type goMemory struct{}

func (goMemory) Free() {}

func decode420(file []byte) (*frame.Picture, error) {
	decoded, err := imagejpeg.Decode(bytes.NewReader(file))
	if err != nil {
		return nil, err
	}
	yuv, ok := decoded.(*image.YCbCr)
	if !ok || yuv.SubsampleRatio != image.YCbCrSubsampleRatio420 {
		return nil, errors.New("its output is not 4:2:0")
	}
	return &frame.Picture{
		Shape:   frame.Shape{Format: frame.I420, Width: yuv.Rect.Dx(), Height: yuv.Rect.Dy()},
		Planes:  frame.Planes{{Data: yuv.Y, Stride: yuv.YStride}, {Data: yuv.Cb, Stride: yuv.CStride}, {Data: yuv.Cr, Stride: yuv.CStride}},
		Storage: goMemory{},
	}, nil
}
