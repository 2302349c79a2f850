// Package turbo binds libjpeg-turbo's encoder, fed with YUV planes as they lie.
package turbo

/*
#cgo pkg-config: libjpeg
#include "turbo.h"
*/
import "C"

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/framepipe/framepipe/internal/frame"
)

// Version is libjpeg-turbo's version.
func Version() string { return C.GoString(C.fp_turbo_version()) }

// Encoder encodes one picture at a time.
type Encoder struct{ compressor *C.Compressor }

// New returns an encoder.
func New() (*Encoder, error) {
	compressor := C.fp_turbo_create()
	if compressor == nil {
		return nil, errors.New("libjpeg-turbo could not start")
	}
	return &Encoder{compressor}, nil
}

// Encode encodes a host picture in planar 8-bit YUV or gray. The bytes are valid
// until the next call.
func (e *Encoder) Encode(p *frame.Picture, quality int) ([]byte, error) {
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
	result := C.fp_turbo_compress(e.compressor, settings, planes[0], planes[1], planes[2])
	if result.size == 0 {
		return nil, fmt.Errorf("libjpeg-turbo failed: %s", C.GoString((*C.char)(unsafe.Pointer(result.data))))
	}
	return unsafe.Slice((*byte)(result.data), result.size), nil
}

// Destroy frees the encoder.
func (e *Encoder) Destroy() { C.fp_turbo_destroy(e.compressor) }
