//go:build cuda

package cuda

/*
#cgo LDFLAGS: -lcuda
#include <cuda.h>

CUresult framepipe_bind_cuda(void *driver);
*/
import "C"

import (
	"errors"
	"fmt"
	"sync"
	"unsafe"

	"gorgonia.org/cu"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/dynlib"
)

// Driver is the loaded and initialised NVIDIA driver.
type Driver struct {
	Path string
	// Version is the newest CUDA that it supports, such as "13.0".
	Version string
	Devices int

	handle unsafe.Pointer
}

// Load opens the driver on its first call.
var Load = sync.OnceValues(func() (Driver, error) {
	if err := backend.CheckTuning(); err != nil {
		return Driver{}, err
	}
	library, err := dynlib.Open("libcuda.so.1")
	if err != nil {
		return Driver{}, fmt.Errorf("there is no NVIDIA driver: %w", err)
	}
	if err := Check("starting the NVIDIA driver", int(C.framepipe_bind_cuda(library.Handle))); err != nil {
		return Driver{}, err
	}
	devices, err := cu.NumDevices()
	if err != nil {
		return Driver{}, failed("counting GPUs", err)
	}
	version := cu.Version()
	return Driver{library.Path, fmt.Sprintf("%d.%d", version/1000, version%1000/10), devices, library.Handle}, nil
})

// Check turns a CUresult into an error that names what was being done, and records a sticky one.
func Check(doing string, result int) error {
	if result == C.CUDA_SUCCESS {
		return nil
	}
	err := describe(doing, result)
	if sticky[result] {
		backend.Poison(err)
	}
	return err
}

func describe(doing string, result int) error {
	var text *C.char
	if C.cuGetErrorString(C.CUresult(result), &text) != C.CUDA_SUCCESS {
		return fmt.Errorf("%s failed with CUDA error %d", doing, result)
	}
	return fmt.Errorf("%s failed: %s (CUDA error %d)", doing, C.GoString(text), result)
}

// failed is Check for the errors of gorgonia.org/cu.
func failed(doing string, err error) error {
	if err == nil {
		return nil
	}
	if code := cu.Success; errors.As(err, &code) {
		return Check(doing, int(code))
	}
	return fmt.Errorf("%s failed: %w", doing, err)
}

// sticky are the results after which every call fails. They are numbers because older headers lack some.
var sticky = map[int]bool{
	214: true, // ECC_UNCORRECTABLE
	220: true, // NVLINK_UNCORRECTABLE
	226: true, // CONTAINED
	700: true, // ILLEGAL_ADDRESS
	702: true, // LAUNCH_TIMEOUT
	710: true, // ASSERT
	714: true, // HARDWARE_STACK_ERROR
	715: true, // ILLEGAL_INSTRUCTION
	716: true, // MISALIGNED_ADDRESS
	717: true, // INVALID_ADDRESS_SPACE
	718: true, // INVALID_PC
	719: true, // LAUNCH_FAILED
	721: true, // TENSOR_MEMORY_LEAK
	810: true, // MPS_CLIENT_TERMINATED
	911: true, // EXTERNAL_DEVICE
}

// lookForFault asks the current context whether a fault lies behind a failure: nvJPEG and
// NVDEC have codes of their own, which do not tell. After a fault, even a wait for an idle stream fails.
func (d *Device) lookForFault() {
	if backend.Poisoned() != nil {
		return
	}
	if s, err := d.TakeStream(); err == nil {
		_ = s.Wait()
		s.Release()
	}
}
