package turbo

// #include "reduce.h"
import "C"

import (
	"unsafe"

	"github.com/framepipe/framepipe/internal/frame"
)

// Reduce decodes a JPEG as RGB, at the least of a half, a quarter, an eighth and the whole of its size that
// is still so wide. That costs far less than scaling its pixels. It returns nil for a file that is
// no wider than that, or cannot be read.
func Reduce(file []byte, width int) *frame.Picture {
	decode := func(into frame.Plane) C.Reduced {
		return C.fp_turbo_reduce((*C.uint8_t)(unsafe.SliceData(file)), C.ulong(len(file)), C.long(width),
			(*C.uint8_t)(unsafe.SliceData(into.Data)), C.long(into.Stride))
	}
	size := decode(frame.Plane{})
	if size.width == 0 || frame.CheckStillSize(int(size.width), int(size.height)) != nil {
		return nil
	}
	picture, err := frame.NewPicture(frame.Shape{Format: frame.RGB, Width: int(size.width), Height: int(size.height)})
	if err != nil {
		return nil
	}
	if decode(picture.Planes[0]) != size {
		picture.Release()
		return nil
	}
	return picture
}
