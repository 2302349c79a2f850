//go:build cuda

package cuda

import (
	"bytes"
	"errors"
	"fmt"
	"runtime"
	"unsafe"

	"gorgonia.org/cu"

	"github.com/framepipe/framepipe/internal/backend"
)

// Kernel is a function that the driver has compiled for one device.
type Kernel struct{ function cu.Function }

// Size is a width and height, in threads or in blocks of them.
type Size struct{ X, Y int }

// LoadKernels compiles PTX and returns the named kernels.
func (d *Device) LoadKernels(ptx string, names ...string) ([]Kernel, error) {
	log := make([]byte, 4096)
	var pinner runtime.Pinner
	defer pinner.Unpin()
	pinner.Pin(&log[0])

	kernels := make([]Kernel, len(names))
	return kernels, d.Do(func() error {
		module, err := cu.LoadDataEx(ptx, &cu.JITErrorLogBuffer{Buffer: log})
		if err != nil {
			ours := errors.Is(err, cu.InvalidPtx)
			if err = failed("compiling the CUDA kernels", err); ours {
				err = fmt.Errorf("the PTX %w: %w", backend.ErrSelfTest, err)
			}
			if text, _, _ := bytes.Cut(log, []byte{0}); len(text) > 0 {
				err = fmt.Errorf("%w: %s", err, text)
			}
			return err
		}
		for i, name := range names {
			if kernels[i].function, err = module.Function(name); err != nil {
				return failed("finding the kernel "+name, err)
			}
		}
		return nil
	})
}

// Launch queues a kernel whose parameters are all pointers.
func (s *Stream) Launch(k Kernel, grid, block Size, parameters ...Pointer) error {
	addresses := make([]unsafe.Pointer, len(parameters))
	for i := range parameters {
		addresses[i] = unsafe.Pointer(&parameters[i])
	}
	return failed("launching a CUDA kernel", k.function.Launch(grid.X, grid.Y, 1, block.X, block.Y, 1, 0, s.stream, addresses))
}
