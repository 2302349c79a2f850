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
	"os"

	"github.com/framepipe/framepipe/internal/cuda"
	"github.com/framepipe/framepipe/internal/dynlib"
)

// PathVariable names the environment variable that gives the library's path.
const PathVariable = "FRAMEPIPE_NVJPEG"

// Library is nvJPEG, started on one device. It is never closed.
type Library struct {
	Path, Version string

	device *cuda.Device
	api    *C.Api
	handle C.nvjpegHandle_t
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
	var missing *C.char
	api := C.fp_nvjpeg_bind(library.Handle, &missing)
	if api == nil {
		return nil, fmt.Errorf("%s lacks %s", library.Path, C.GoString(missing))
	}
	var handle C.nvjpegHandle_t
	if err := device.Do(func() error { return check("starting "+library.Path, C.fp_nvjpeg_create(api, &handle)) }); err != nil {
		return nil, err
	}
	version := fmt.Sprintf("%d.%d", C.fp_nvjpeg_property(api, C.MAJOR_VERSION), C.fp_nvjpeg_property(api, C.MINOR_VERSION))
	return &Library{library.Path, version, device, api, handle}, nil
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
