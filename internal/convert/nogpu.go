//go:build !cuda

package convert

import (
	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/frame"
)

// CheckGPU reports that this build has no kernels.
func CheckGPU(int) error { return backend.ErrNotBuilt }

// OnGPU reports that this build has no kernels.
func (*Converter) OnGPU(int, *frame.Picture) (*frame.Picture, error) { return nil, backend.ErrNotBuilt }

type gpuProgram struct{}

func (gpuProgram) close() {}
