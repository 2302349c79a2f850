// Package turbo binds libjpeg-turbo's encoder, fed with YUV planes as they lie, and its decoder for previews.
package turbo

/*
#cgo pkg-config: libjpeg
#include "turbo.h"
*/
import "C"

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/framepipe/framepipe/internal/frame"
)

// Version is libjpeg-turbo's version.
func Version() string { return C.GoString(C.fp_turbo_version()) }

// Encode encodes a host picture in planar 8-bit YUV or gray. The file is written over room, if that has the capacity.
func Encode(room []byte, p *frame.Picture, quality int) ([]byte, error) {
	room = slices.Grow(room[:0], 256<<10)
	components := p.Format.Components
	last := components[len(components)-1]
	settings := C.Settings{
		width: C.int(p.Width), height: C.int(p.Height), quality: C.int(quality),
		components: C.int(len(components)), across: 1 << last.ShiftX, down: 1 << last.ShiftY,
	}
	var planes [frame.MaxPlanes]*C.uint8_t
	for i, plane := range p.Planes {
		planes[i], settings.strides[i] = (*C.uint8_t)(unsafe.SliceData(plane.Data)), C.long(plane.Stride)
	}
	result := C.fp_turbo_compress(settings, planes[0], planes[1], planes[2], (*C.uint8_t)(unsafe.SliceData(room)), C.ulong(cap(room)))
	if result.message[0] != 0 {
		message := result.message // a pointer into the result would put it on the heap for every frame
		return nil, fmt.Errorf("libjpeg-turbo failed: %s", C.GoString(&message[0]))
	} else if result.overflow == nil {
		return room[:result.size], nil
	}
	defer C.free(result.overflow)
	return append(room, unsafe.Slice((*byte)(result.overflow), result.size)...), nil
}
