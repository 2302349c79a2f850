//go:build cuda

package cuda

/*
#include <cuda.h>
#include <dlfcn.h>

// gorgonia.org/cu has no bindings for virtual memory, so there are no forwarders for it.
#define CALL(function, ...) \
	(dlsym(driver, #function) ? ((__typeof__(&function))dlsym(driver, #function))(__VA_ARGS__) : CUDA_ERROR_NOT_FOUND)

typedef struct {
	CUdeviceptr pointer;
	size_t size;
	int mapped, descriptor;
	CUuuid uuid;
} Mapping;

// After a failure, the mapping holds what is left to undo.
static CUresult share(void *driver, int ordinal, Mapping *m) {
	CUmemLocation location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = ordinal};
	CUmemAllocationProp kind = {.type = CU_MEM_ALLOCATION_TYPE_PINNED, .requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, .location = location};
	CUmemAccessDesc access = {.location = location, .flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
	CUmemGenericAllocationHandle handle;
	CUdevice device;
	CUdeviceptr pointer;
	size_t unit;
	CUresult result = cuDeviceGet(&device, ordinal);
	if (!result) result = CALL(cuDeviceGetUuid_v2, &m->uuid, device);
	if (!result) result = CALL(cuMemGetAllocationGranularity, &unit, &kind, CU_MEM_ALLOC_GRANULARITY_MINIMUM);
	if (result) return result;
	m->size = (m->size + unit - 1) / unit * unit;
	if ((result = CALL(cuMemCreate, &handle, m->size, &kind, 0))) return result;
	if (!(result = CALL(cuMemAddressReserve, &pointer, m->size, 0, 0, 0))) m->pointer = pointer;
	if (!result) m->mapped = !(result = CALL(cuMemMap, m->pointer, m->size, 0, handle, 0));
	if (!result) result = CALL(cuMemSetAccess, m->pointer, m->size, &access, 1);
	if (!result) result = CALL(cuMemExportToShareableHandle, &m->descriptor, handle, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0);
	// The mapping keeps the memory.
	CALL(cuMemRelease, handle);
	return result;
}

static void unmap(void *driver, const Mapping *m) {
	if (m->mapped) CALL(cuMemUnmap, m->pointer, m->size);
	if (m->pointer) CALL(cuMemAddressFree, m->pointer, m->size);
}
*/
import "C"

import (
	"os"
	"runtime"
	"unsafe"

	"gorgonia.org/cu"

	"github.com/framepipe/framepipe/internal/frame"
)

// StampSize is the bytes at the end of shared memory that hold its GPU's UUID. By reading them, another
// process tests that it sees what this one writes, and that the two mean the same GPU.
const StampSize = C.sizeof_CUuuid

// Shared is GPU memory that another process can map. The driver frees it with its last mapping and
// descriptor, so it can outlive this process. It has one user at a time.
type Shared struct {
	// File is for cuMemImportFromShareableHandle. The caller closes it.
	File *os.File

	device  *Device
	driver  unsafe.Pointer
	mapping C.Mapping
	stream  *Stream
}

// Share returns memory on the GPU with that ordinal. It has size bytes with arbitrary contents before its stamp.
func Share(ordinal, size int) (*Shared, error) {
	d, err := Open(ordinal)
	if err != nil {
		return nil, err
	}
	if s, err := d.share(ordinal, size); err == nil {
		return s, nil
	}
	d.Drain()
	return d.share(ordinal, size)
}

func (d *Device) share(ordinal, size int) (*Shared, error) {
	driver, _ := Load() // The device is open.
	s := &Shared{device: d, driver: driver.handle}
	err := d.Do(func() (err error) {
		mapping := &C.Mapping{size: C.size_t(size + StampSize)}
		err = Check("allocating GPU memory to share", int(C.share(s.driver, C.int(ordinal), mapping)))
		if s.mapping = *mapping; err != nil {
			return err
		}
		s.File = os.NewFile(uintptr(mapping.descriptor), "GPU memory")
		if s.stream, err = d.TakeStream(); err != nil {
			return err
		}
		var pinner runtime.Pinner
		defer pinner.Unpin()
		pinner.Pin(mapping)
		return s.stream.Finish(func(stream *Stream) error {
			return failed("copying to the GPU", cu.MemcpyHtoDAsync(s.at(s.Size()-StampSize), unsafe.Pointer(&mapping.uuid), StampSize, stream.stream))
		})
	})
	if err != nil {
		s.Close()
		_ = s.File.Close()
		return nil, err
	}
	return s, nil
}

// Size is the bytes that another process must map, with the stamp.
func (s *Shared) Size() int { return int(s.mapping.size) }

func (s *Shared) at(offset int) Pointer { return Pointer(s.mapping.pointer) + Pointer(offset) }

// Put borrows a picture in any memory, and queues a copy of it whose rows and planes have no padding.
func (s *Shared) Put(offset int, p *frame.Picture) error {
	resident, err := s.device.Resident(p)
	if err != nil {
		return err
	}
	defer resident.Release()
	to := planesAt(s.at(offset), p.Shape, p.Layout(1, 1))
	return s.device.Do(func() error {
		return s.stream.Queue(func(stream *Stream) error { return stream.CopyPlanes(p.Shape, to, PlanesOf(resident)) }, BufferOf(resident))
	})
}

// Copy copies bytes from the same or other memory of this GPU, and waits for that.
func (s *Shared) Copy(offset int, from *Shared, fromOffset, size int) error {
	if err := from.Wait(); err != nil {
		return err
	}
	return s.device.Do(func() error {
		return s.stream.Finish(func(stream *Stream) error { return stream.Copy(s.at(offset), from.at(fromOffset), size) })
	})
}

// Wait returns once all that was put is in place.
func (s *Shared) Wait() error { return s.device.Do(s.stream.Wait) }

// Close unmaps the memory from this process.
func (s *Shared) Close() {
	s.device.Cleanup(func() {
		if s.stream != nil {
			_ = s.stream.Wait()
			s.stream.Release()
		}
		mapping := s.mapping
		C.unmap(s.driver, &mapping)
	})
}
