// Package libpng binds libpng's decoder, which reads a file once and writes its rows in place.
package libpng

/*
#cgo pkg-config: libpng
#include <stdbool.h>
#include <stdint.h>

bool fp_png_decode(uintptr_t job, bool gray, uint8_t *to, long stride, size_t row_bytes);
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

// job is what libpng's callbacks work on.
type job struct {
	file     io.Reader
	progress func(share float64) error
	exif     []byte
	err      error
}

func jobOf(handle C.uintptr_t) *job { return cgo.Handle(handle).Value().(*job) }

//export fpPNGRead
func fpPNGRead(handle C.uintptr_t, to *C.uint8_t, size C.size_t) (ok C.bool) {
	j := jobOf(handle)
	_, j.err = io.ReadFull(j.file, unsafe.Slice((*byte)(to), size))
	return j.err == nil
}

//export fpPNGProgress
func fpPNGProgress(handle C.uintptr_t, share C.double) (ok C.bool) {
	j := jobOf(handle)
	j.err = j.progress(float64(share))
	return j.err == nil
}

//export fpPNGExif
func fpPNGExif(handle C.uintptr_t, data unsafe.Pointer, size C.int) {
	jobOf(handle).exif = C.GoBytes(data, size)
}

//export fpPNGFail
func fpPNGFail(handle C.uintptr_t, message *C.char) {
	jobOf(handle).err = fmt.Errorf("%w (%s)", ErrDamaged, C.GoString(message))
}

// Decode fills a host picture of the file's size, and returns the file's EXIF data. The
// format is RGBA for a file with transparency, and otherwise RGB, or gray at the file's
// depth or 8 bits. It stops at an error of progress, which is told the share that is done.
func Decode(file io.Reader, to *frame.Picture, progress func(share float64) error) (exif []byte, err error) {
	j := &job{file: file, progress: progress}
	handle := cgo.NewHandle(j)
	defer handle.Delete()
	row, gray := to.Row(0, 0), to.Format.Model == frame.ModelGray
	if !C.fp_png_decode(C.uintptr_t(handle), C.bool(gray), (*C.uint8_t)(&row[0]), C.long(to.Planes[0].Stride), C.size_t(len(row))) {
		return nil, errors.New("libpng could not start")
	}
	return j.exif, j.err
}
