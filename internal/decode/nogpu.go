//go:build !cuda

package decode

import (
	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/codec/libav"
)

// CheckGPU reports that this build has no NVDEC.
func CheckGPU(int) error { return backend.ErrNotBuilt }

// CheckJPEG reports that this build has no nvJPEG.
func CheckJPEG(int) error { return backend.ErrNotBuilt }

func enginesOf(int) *engines { return nil }

func isHardwareDamage(error) bool { return false }

func hardwareFor(*libav.Stream, backend.Request) (func(prompt bool) (decoder, error), error) {
	return nil, backend.ErrNotBuilt
}
