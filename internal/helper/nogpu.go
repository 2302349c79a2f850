//go:build !cuda

package helper

import (
	"os"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/frame"
)

// gpuMemory is never made in this build.
type gpuMemory struct{ File *os.File }

func newGPUMemory(int, int) (*gpuMemory, error) { return nil, backend.ErrNotBuilt }

func checkGPU(int) error { return backend.ErrNotBuilt }

func (*gpuMemory) Size() int                            { return 0 }
func (*gpuMemory) Put(int, *frame.Picture) error        { return backend.ErrNotBuilt }
func (*gpuMemory) Copy(int, *gpuMemory, int, int) error { return backend.ErrNotBuilt }
func (*gpuMemory) Wait() error                          { return backend.ErrNotBuilt }
func (*gpuMemory) Close()                               {}
