// Package libpng binds libpng's decoder, which reads a file once and writes its rows in place.
package libpng

/*
#cgo pkg-config: libpng
#include "binding.h"
*/
import "C"

import (
	"errors"
	"fmt"
	"io"
	"runtime/cgo"
	"unsafe"

	"github.com/framepipe/framepipe/internal/frame"
)

// ErrDamaged marks data that libpng refuses.
var ErrDamaged = errors.New("the PNG data is damaged")

// rowsAtOnce is how many rows are read between two reports of progress.
const rowsAtOnce = 64

type source struct {
	io.Reader
	err error
}

//export fpPNGRead
func fpPNGRead(handle C.uintptr_t, to *C.uint8_t, size C.size_t) C.int {
	s := cgo.Handle(handle).Value().(*source)
	if _, s.err = io.ReadFull(s, unsafe.Slice((*byte)(to), size)); s.err != nil {
		return 0
	}
	return 1
}

func (s *source) check(message *C.char) error {
	if message == nil || s.err != nil {
		return s.err
	}
	return fmt.Errorf("%w (%s)", ErrDamaged, C.GoString(message))
}

// Decode fills a host picture of the file's size, and returns the file's EXIF data. The
// format is RGBA for a file with transparency, and otherwise RGB, or gray at the file's
// depth or 8 bits. It stops at an error of progress, which is told the share that is done.
func Decode(file io.Reader, to *frame.Picture, progress func(share float64) error) (exif []byte, err error) {
	s := &source{Reader: file}
	handle := cgo.NewHandle(s)
	defer handle.Delete()
	decoder := C.fp_png_create(C.uintptr_t(handle))
	if decoder == nil {
		return nil, errors.New("libpng could not start")
	}
	defer C.fp_png_destroy(decoder)

	var gray C.int
	if to.Format.Model == frame.ModelGray {
		gray = 1
	}
	var layout C.Layout
	if err := s.check(C.fp_png_begin(decoder, gray, &layout)); err != nil {
		return nil, err
	} else if rowBytes, _ := to.PlaneSize(0); int(layout.row_bytes) != rowBytes {
		return nil, fmt.Errorf("%w (its transparency chunk is not valid)", ErrDamaged)
	}
	for pass := range int(layout.passes) {
		for top := 0; top < to.Height; top += rowsAtOnce {
			rows := min(rowsAtOnce, to.Height-top)
			if err := s.check(C.fp_png_rows(decoder, (*C.uint8_t)(&to.Row(0, top)[0]), C.long(to.Planes[0].Stride), C.int(rows))); err != nil {
				return nil, err
			} else if err := progress(float64(pass*to.Height+top+rows) / float64(int(layout.passes)*to.Height)); err != nil {
				return nil, err
			}
		}
	}
	if err := s.check(C.fp_png_end(decoder)); err != nil {
		return nil, err
	}
	var data *C.uint8_t
	size := C.fp_png_exif(decoder, &data)
	return C.GoBytes(unsafe.Pointer(data), C.int(size)), nil
}
