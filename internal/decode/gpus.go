//go:build cuda

package decode

import "github.com/framepipe/framepipe/internal/cuda"

// GPUs counts the GPUs that the process may use; without a driver there are none. It starts
// the driver, but makes no context.
func GPUs() int {
	driver, _ := cuda.Load()
	return driver.Devices
}
