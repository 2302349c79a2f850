//go:build cuda

package nvjpeg

/*
#cgo LDFLAGS: -ldl
#include "binding.h"
*/
import "C"

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/framepipe/framepipe/internal/cuda"
	"github.com/framepipe/framepipe/internal/dynlib"
	"github.com/framepipe/framepipe/internal/frame"
)

// PathVariable names the environment variable that gives the library's path.
const PathVariable = "FRAMEPIPE_NVJPEG"

// Library is nvJPEG, started on one device. It is never closed.
type Library struct {
	Path, Version string

	device *cuda.Device
	api    *C.Api
}

func candidates() []string {
	if path := os.Getenv(PathVariable); path != "" {
		return []string{path}
	}
	const toolkit = "/usr/local/cuda/lib64/"
	return []string{"libnvjpeg.so.13", "libnvjpeg.so.12", toolkit + "libnvjpeg.so.13", toolkit + "libnvjpeg.so.12"}
}

// Open starts the first version that works: 13 refuses drivers before 580.
func Open(device *cuda.Device) (*Library, error) {
	var problem error
	for _, name := range candidates() {
		library, err := open(name, device)
		if err == nil {
			return library, nil
		}
		if problem == nil || errors.Is(problem, dynlib.ErrNotFound) && !errors.Is(err, dynlib.ErrNotFound) {
			problem = err
		}
	}
	return nil, problem
}

func open(name string, device *cuda.Device) (*Library, error) {
	library, err := dynlib.Open(name)
	if err != nil {
		return nil, err
	}
	api := new(C.Api)
	if missing := C.fp_nvjpeg_bind(api, library.Handle); missing != nil {
		return nil, fmt.Errorf("%s lacks %s", library.Path, C.GoString(missing))
	}
	if err := device.Do(func() error { return check("starting "+library.Path, C.fp_nvjpeg_create(api)) }); err != nil {
		return nil, err
	}
	version := fmt.Sprintf("%d.%d", C.fp_nvjpeg_property(api, C.MAJOR_VERSION), C.fp_nvjpeg_property(api, C.MINOR_VERSION))
	return &Library{library.Path, version, device, api}, nil
}

// ErrDamaged means that the decoder found fault with a file.
var ErrDamaged = errors.New("the picture is damaged")

var statusTexts = map[C.int]string{
	C.NVJPEG_STATUS_NOT_INITIALIZED:    "not initialised",
	C.NVJPEG_STATUS_INVALID_PARAMETER:  "invalid parameter",
	C.NVJPEG_STATUS_JPEG_NOT_SUPPORTED: "this kind of JPEG is not supported",
	C.NVJPEG_STATUS_ALLOCATOR_FAILURE:  "out of memory",
	C.NVJPEG_STATUS_EXECUTION_FAILED:   "execution failed, or the driver is too old",
	C.NVJPEG_STATUS_ARCH_MISMATCH:      "this GPU is not supported",
	C.NVJPEG_STATUS_INTERNAL_ERROR:     "internal error",
}

func check(doing string, status C.int) error {
	if status == C.NVJPEG_STATUS_SUCCESS {
		return nil
	}
	cause := errors.New(cmp.Or(statusTexts[status], "unexpected status"))
	if status == C.NVJPEG_STATUS_BAD_JPEG || status == C.NVJPEG_STATUS_INCOMPLETE_BITSTREAM {
		cause = ErrDamaged
	}
	return fmt.Errorf("%s failed: %w (nvJPEG status %d)", doing, cause, status)
}

var subsamplings = map[*frame.Format]C.nvjpegChromaSubsampling_t{
	frame.I420: C.NVJPEG_CSS_420, frame.Y42B: C.NVJPEG_CSS_422, frame.Y444: C.NVJPEG_CSS_444, frame.Gray8: C.NVJPEG_CSS_GRAY,
	frame.FormatNamed("Y41B"): C.NVJPEG_CSS_411,
}

// Formats are the layouts that are passed to nvJPEG.
var Formats = slices.Collect(maps.Keys(subsamplings))

// StateBytes is the GPU memory that a state keeps once it has had such a picture. nvJPEG does
// not say, so this is the higher of the figures that its users report.
func StateBytes(shape frame.Shape) int { return 40e6 + 30*shape.Width*shape.Height }

func pictureOf(p *frame.Picture) C.Picture {
	picture := C.Picture{width: C.int(p.Width), height: C.int(p.Height), subsampling: subsamplings[p.Format]}
	for i, plane := range cuda.PlanesOf(p) {
		picture.planes[i], picture.pitches[i] = C.ulonglong(plane.Pointer), C.size_t(plane.Pitch)
	}
	return picture
}

// ShapeOf reads a file's header.
func (l *Library) ShapeOf(file []byte) (shape frame.Shape, err error) {
	var info C.Info
	err = l.device.Do(func() error {
		return check("reading a header with nvJPEG", C.fp_nvjpeg_info(l.api, (*C.uchar)(&file[0]), C.size_t(len(file)), &info))
	})
	if err != nil {
		return shape, err
	}
	for format, subsampling := range subsamplings {
		if subsampling == info.subsampling && len(format.Components) == int(info.components) {
			return frame.Shape{Format: format, Width: int(info.widths[0]), Height: int(info.heights[0])}, nil
		}
	}
	return shape, errors.New("JPEG with these components is not decoded on nvJPEG")
}
