//go:build cuda

package helper

import "github.com/framepipe/framepipe/internal/cuda"

type gpuMemory = cuda.Shared

var newGPUMemory = cuda.Share

// checkGPU reports why frames cannot be put on a GPU, if they cannot.
func checkGPU(ordinal int) error {
	_, err := cuda.Open(ordinal)
	return err
}
