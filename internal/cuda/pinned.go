//go:build cuda

package cuda

// #include <cuda.h>
import "C"

import (
	"math/bits"
	"unsafe"

	"gorgonia.org/cu"
)

// Pinned is pooled host memory that the GPU can copy to and from while the caller goes on.
type Pinned struct {
	Data   []byte
	device *Device
}

// AllocPinned returns at least size bytes with arbitrary contents. Sizes are powers of two,
// so that few kinds serve all: pinning is slow, and unpinning waits for the whole device.
func (d *Device) AllocPinned(size int) (*Pinned, error) {
	size = 1 << bits.Len(uint(max(size, 1<<20)-1))
	if p, found := d.idlePinned.Take(size); found {
		return p, nil
	}
	var data unsafe.Pointer
	err := d.Do(func() error { return Check("allocating pinned memory", int(C.cuMemAllocHost(&data, C.size_t(size)))) })
	if err != nil {
		return nil, err
	}
	return &Pinned{unsafe.Slice((*byte)(data), size), d}, nil
}

// Free returns the memory to the pool. No queued work may still use it.
func (p *Pinned) Free() { p.device.idlePinned.Put(len(p.Data), p, len(p.Data)) }

func (p *Pinned) destroy() {
	p.device.Cleanup(func() { _ = failed("freeing pinned memory", cu.MemFreeHost(unsafe.Pointer(&p.Data[0]))) })
}
