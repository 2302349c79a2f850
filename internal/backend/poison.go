package backend

import (
	"fmt"
	"sync/atomic"
)

var poison atomic.Pointer[error]

// Poison records a GPU fault that lasts until the process ends. The first one is kept.
func Poison(cause error) {
	err := fmt.Errorf("a GPU fault has left this process unable to use CUDA: %w", cause)
	poison.CompareAndSwap(nil, &err)
}

// Poisoned returns that fault, or nil if there has been none. Only a new process gets the GPUs back.
func Poisoned() error {
	if err := poison.Load(); err != nil {
		return *err
	}
	return nil
}
