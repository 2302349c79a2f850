//go:build !cuda

package decode

// GPUs reports that this build can use none.
func GPUs() int { return 0 }
