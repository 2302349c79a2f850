//go:build cuda

package cuda

// #include <cuda.h>
import "C"

import (
	"math/bits"
	"runtime"
	"sync"
	"unsafe"

	"gorgonia.org/cu"

	"github.com/framepipe/framepipe/internal/frame"
)

// Pointer is an address in GPU memory.
type Pointer = cu.DevicePtr

// Buffer is pooled GPU memory. As a picture's storage it has the layout that
// Layout gives for the picture's shape.
type Buffer struct {
	Pointer Pointer
	device  *Device
	size    int

	mu sync.Mutex
	// lastUse follows the last work on the buffer that was queued and not waited for.
	lastUse cu.Event
}

// BufferOf returns the storage of a picture that is in GPU memory.
func BufferOf(p *frame.Picture) *Buffer { return p.Storage.(*Buffer) }

// Layout is how a picture lies in a Buffer. Rows start on cache lines, and are
// padded to 16 pixels each way: kernels work in such tiles, and nvJPEG 12 reads
// that far.
func Layout(shape frame.Shape) frame.Layout {
	shape.Width = frame.RoundUp(shape.Width, 16)
	return shape.Layout(128, 16)
}

// Alloc returns size bytes with arbitrary contents.
func (d *Device) Alloc(size int) (*Buffer, error) {
	if b, found := d.idleBuffers.Take(size); found {
		return b, nil
	}
	b := &Buffer{device: d, size: size}
	alloc := func() (err error) {
		if b.Pointer, err = cu.MemAlloc(int64(size)); err != nil {
			return failed("allocating GPU memory", err)
		}
		if b.lastUse, err = newEvent(); err != nil {
			_ = cu.MemFree(b.Pointer)
		}
		return err
	}
	if d.Do(alloc) == nil {
		return b, nil
	}
	d.Drain()
	if err := d.Do(alloc); err != nil {
		return nil, err
	}
	return b, nil
}

// Free returns the buffer to the pool.
func (b *Buffer) Free() { b.device.idleBuffers.Put(b.size, b, b.size) }

func (b *Buffer) destroy() {
	b.device.Cleanup(func() {
		_ = b.lastUse.Synchronize()
		_ = cu.DestroyEvent(&b.lastUse)
		_ = failed("freeing GPU memory", cu.MemFree(b.Pointer))
	})
}

// Store returns a buffer that holds a copy of data.
func (d *Device) Store(data []byte) (*Buffer, error) {
	b, err := d.Alloc(len(data))
	if err != nil {
		return nil, err
	}
	var pinner runtime.Pinner
	defer pinner.Unpin()
	pinner.Pin(&data[0])
	err = d.Run(func(s *Stream) error {
		return failed("copying to the GPU", cu.MemcpyHtoDAsync(b.Pointer, unsafe.Pointer(&data[0]), int64(len(data)), s.stream))
	}, b)
	if err != nil {
		b.Free()
		return nil, err
	}
	return b, nil
}

// Copy queues a copy of size bytes within the device.
func (s *Stream) Copy(to, from Pointer, size int) error {
	return failed("copying GPU memory", cu.MemcpyDtoDAsync(to, from, int64(size), s.stream))
}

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
