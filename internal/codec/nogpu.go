//go:build !cuda

package codec

import (
	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/codec/libav"
)

// CheckGPU reports that this build has no NVDEC.
func CheckGPU(int) error { return backend.ErrNotBuilt }

// CheckJPEG reports that this build has no nvJPEG.
func CheckJPEG(int) error { return backend.ErrNotBuilt }

func enginesOf(int) *engines { return nil }

// IsDamage is for errors of the GPU, of which this build has none.
func IsDamage(error) bool { return false }

func hardwareFor(*libav.Stream, backend.Request) (func(lowLatency bool) (Decoder, error), error) {
	return nil, backend.ErrNotBuilt
}

// GPUs reports that this build can use none.
func GPUs() int { return 0 }
