//go:build !cuda

package jpeg

import (
	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/frame"
)

// CheckGPU reports that this build has no nvJPEG.
func CheckGPU(int) (library string, err error) { return "", backend.ErrNotBuilt }

func encodeOnGPU(int, *frame.Picture, int, func([]byte)) error { return backend.ErrNotBuilt }
