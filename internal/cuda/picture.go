//go:build cuda

package cuda

/*
#include <cuda.h>
#include <stdint.h>

typedef struct {
	CUmemorytype kind;
	uintptr_t address;
	size_t pitch;
} Rows;

// gorgonia.org/cu's own 2D copy crashes unless both sides are CUDA arrays.
static CUresult copy_rows(Rows to, Rows from, size_t bytes, size_t rows, CUstream stream) {
	CUDA_MEMCPY2D copy = {
		.dstMemoryType = to.kind, .dstHost = (void *)to.address, .dstDevice = to.address, .dstPitch = to.pitch,
		.srcMemoryType = from.kind, .srcHost = (void *)from.address, .srcDevice = from.address, .srcPitch = from.pitch,
		.WidthInBytes = bytes, .Height = rows,
	};
	return cuMemcpy2DAsync(&copy, stream);
}
*/
import "C"

import (
	"runtime"
	"unsafe"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/frame"
)

// Plane is one plane in GPU memory.
type Plane struct {
	Pointer Pointer
	Pitch   int
}

// Planes are a picture's planes in GPU memory.
type Planes [frame.MaxPlanes]Plane

// NewPicture returns a picture in GPU memory, with arbitrary contents.
func (d *Device) NewPicture(shape frame.Shape) (*frame.Picture, error) {
	b, err := d.Alloc(Layout(shape).Size)
	if err != nil {
		return nil, err
	}
	return &frame.Picture{Shape: shape, Storage: b}, nil
}

// PlanesOf locates the planes of a picture that is in GPU memory.
func PlanesOf(p *frame.Picture) Planes { return BufferOf(p).planes(p.Shape) }

func (b *Buffer) planes(shape frame.Shape) Planes { return planesAt(b.Pointer, shape, Layout(shape)) }

func planesAt(start Pointer, shape frame.Shape, layout frame.Layout) (planes Planes) {
	for i := range shape.Format.Planes() {
		planes[i] = Plane{start + Pointer(layout.Offset[i]), layout.Stride[i]}
	}
	return planes
}

// Resident returns a new reference to the picture's pixels on this device,
// uploading them if they are elsewhere.
func (d *Device) Resident(p *frame.Picture) (*frame.Picture, error) {
	if b, ok := p.Storage.(*Buffer); ok && b.device == d {
		return p.Retain(), nil
	}
	host, err := p.Host()
	if err != nil {
		return nil, err
	}
	defer host.Release()
	uploaded, err := d.NewPicture(p.Shape)
	if err != nil {
		return nil, err
	}
	if err := d.upload(host, uploaded); err != nil {
		uploaded.Release()
		return nil, err
	}
	return uploaded, nil
}

// maxStaged bounds the pictures that cross the bus through pinned memory. With any other
// memory, the driver holds the caller while it stages the copy itself.
const maxStaged = 32 << 20

// stage returns a picture in pinned memory, or nil for one that is too large or where there is no more of it.
func (d *Device) stage(shape frame.Shape) *frame.Picture {
	layout := shape.Layout(1, 1)
	if layout.Size > maxStaged {
		return nil
	}
	pinned, err := d.AllocPinned(layout.Size)
	if err != nil {
		return nil
	}
	return &frame.Picture{Shape: shape, Planes: layout.Slice(pinned.Data), Storage: pinned}
}

func (d *Device) upload(from, to *frame.Picture) error {
	if staged := d.stage(from.Shape); staged != nil {
		defer staged.Release()
		if err := from.CopyTo(staged.Planes); err != nil {
			return err
		}
		from = staged
	}
	var pinner runtime.Pinner
	defer pinner.Unpin()
	return d.Run(func(s *Stream) error {
		return s.copyPlanes("copying a picture to the GPU", from.Shape, onDevice(PlanesOf(to)), onHost(from.Planes, &pinner))
	}, BufferOf(to))
}

// Download implements frame.DeviceStorage. The pixels are nowhere else, so no stage can fall back
// from a failure here. It is tried once more, with the memory that the pools held.
func (b *Buffer) Download(shape frame.Shape, to frame.Planes) error {
	err := b.download(shape, to)
	if err == nil || backend.Poisoned() != nil {
		return err
	}
	b.device.Drain()
	return b.download(shape, to)
}

func (b *Buffer) download(shape frame.Shape, to frame.Planes) error {
	staged, first := b.device.stage(shape), to
	if staged != nil {
		defer staged.Release()
		first = staged.Planes
	}
	var pinner runtime.Pinner
	defer pinner.Unpin()
	err := b.device.Run(func(s *Stream) error {
		return s.copyPlanes("copying a picture from the GPU", shape, onHost(first, &pinner), onDevice(b.planes(shape)))
	}, b)
	if err != nil || staged == nil {
		return err
	}
	return staged.CopyTo(to)
}

// CopyPlanes queues a copy of a picture within the device.
func (s *Stream) CopyPlanes(shape frame.Shape, to, from Planes) error {
	return s.copyPlanes("copying a picture on the GPU", shape, onDevice(to), onDevice(from))
}

// endpoint is one side of a copy, in either kind of memory.
type endpoint [frame.MaxPlanes]C.Rows

// onHost pins planes in Go's memory: the driver uses them after the call returns.
func onHost(planes frame.Planes, pinner *runtime.Pinner) (e endpoint) {
	for i, plane := range planes {
		if plane.Data != nil {
			pinner.Pin(&plane.Data[0])
			e[i] = C.Rows{C.CU_MEMORYTYPE_HOST, C.uintptr_t(uintptr(unsafe.Pointer(&plane.Data[0]))), C.size_t(plane.Stride)}
		}
	}
	return e
}

func onDevice(planes Planes) (e endpoint) {
	for i, plane := range planes {
		e[i] = C.Rows{C.CU_MEMORYTYPE_DEVICE, C.uintptr_t(plane.Pointer), C.size_t(plane.Pitch)}
	}
	return e
}

func (s *Stream) copyPlanes(doing string, shape frame.Shape, to, from endpoint) error {
	for i := range shape.Format.Planes() {
		rowBytes, rows := shape.PlaneSize(i)
		if err := Check(doing, int(C.copy_rows(to[i], from[i], C.size_t(rowBytes), C.size_t(rows), C.CUstream(s.Handle())))); err != nil {
			return err
		}
	}
	return nil
}
