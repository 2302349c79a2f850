//go:build cuda

package cuda

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"unsafe"

	"gorgonia.org/cu"

	"github.com/framepipe/framepipe/internal/backend"
)

// Stream is a queue of GPU work with one user at a time. Its methods, except
// Release, need the device current.
type Stream struct {
	device *Device
	stream cu.Stream
	done   cu.Event
}

// TakeStream returns an idle stream, or a new one. The device must be current.
func (d *Device) TakeStream() (*Stream, error) {
	if s, found := d.idleStreams.Take(struct{}{}); found {
		return s, nil
	}
	stream, err := cu.MakeStream(cu.NonBlocking)
	if err != nil {
		return nil, failed("creating a CUDA stream", err)
	}
	done, err := newEvent()
	if err != nil {
		_ = stream.Destroy()
		return nil, err
	}
	return &Stream{d, stream, done}, nil
}

func newEvent() (cu.Event, error) {
	flags := cu.DisableTiming
	if !backend.Tuned.Spin {
		flags |= cu.BlockingSyncEvent
	}
	event, err := cu.MakeEvent(flags)
	return event, failed("creating a CUDA event", err)
}

// Release returns a stream that has been waited for to the pool.
func (s *Stream) Release() { s.device.idleStreams.Put(struct{}{}, s, 1) }

func (s *Stream) destroy() {
	s.device.Cleanup(func() {
		_ = cu.DestroyEvent(&s.done)
		_ = s.stream.Destroy()
	})
}

// Handle is the CUstream, for NVDEC and nvJPEG.
func (s *Stream) Handle() unsafe.Pointer { return unsafe.Pointer(s.stream.C()) }

// Wait returns once the queued work is done. It waits on an event, which can sleep
// even in a context whose other waits spin a core.
func (s *Stream) Wait() error {
	err := s.done.Record(s.stream)
	if err == nil {
		err = s.done.Synchronize()
	}
	if err != nil {
		// Callers go on to reuse the memory that the queued work touches.
		_ = s.stream.Synchronize()
	}
	return failed("waiting for the GPU", err)
}

// follow makes what is queued from now on run after the earlier work on a buffer, which must be locked.
func (s *Stream) follow(b *Buffer) error {
	return failed("ordering work on the GPU", s.stream.Wait(b.lastUse, 0))
}

// Queue queues work on some buffers, and waits for it only after a failure. It locks
// them all meanwhile, so only the first may be one that others can see.
func (s *Stream) Queue(queue func(*Stream) error, buffers ...*Buffer) (err error) {
	for _, b := range buffers {
		b.mu.Lock()
		err = cmp.Or(err, s.follow(b))
	}
	if err == nil {
		err = queue(s)
	}
	for _, b := range buffers {
		if err == nil {
			err = failed("ordering work on the GPU", b.lastUse.Record(s.stream))
		}
	}
	if err != nil {
		_ = s.Wait()
	}
	for _, b := range buffers {
		b.mu.Unlock()
	}
	return err
}

// Finish queues work on some buffers and waits for it, also for what was queued before a failure.
func (s *Stream) Finish(queue func(*Stream) error, buffers ...*Buffer) (err error) {
	for _, b := range buffers {
		b.mu.Lock()
		err = cmp.Or(err, s.follow(b))
		b.mu.Unlock()
	}
	if err == nil {
		err = queue(s)
	}
	return cmp.Or(err, s.Wait())
}

// Run is Finish on a pooled stream, with the device made current.
func (d *Device) Run(queue func(*Stream) error, buffers ...*Buffer) error {
	return d.Do(func() error {
		s, err := d.TakeStream()
		if err != nil {
			return err
		}
		defer s.Release()
		return s.Finish(queue, buffers...)
	})
}

// Kernel is a function that the driver has compiled for one device.
type Kernel struct{ function cu.Function }

// Size is a width and height, in threads or in blocks of them.
type Size struct{ X, Y int }

// LoadKernels compiles PTX and returns the named kernels.
func (d *Device) LoadKernels(ptx string, names ...string) ([]Kernel, error) {
	log := make([]byte, 4096)
	var pinner runtime.Pinner
	defer pinner.Unpin()
	pinner.Pin(&log[0])

	kernels := make([]Kernel, len(names))
	return kernels, d.Do(func() error {
		module, err := cu.LoadDataEx(ptx, &cu.JITErrorLogBuffer{Buffer: log})
		if err != nil {
			ours := errors.Is(err, cu.InvalidPtx)
			if err = failed("compiling the CUDA kernels", err); ours {
				err = fmt.Errorf("the PTX %w: %w", backend.ErrSelfTest, err)
			}
			if text, _, _ := bytes.Cut(log, []byte{0}); len(text) > 0 {
				err = fmt.Errorf("%w: %s", err, text)
			}
			return err
		}
		for i, name := range names {
			if kernels[i].function, err = module.Function(name); err != nil {
				return failed("finding the kernel "+name, err)
			}
		}
		return nil
	})
}

// Launch queues a kernel whose parameters are all pointers.
func (s *Stream) Launch(k Kernel, grid, block Size, parameters ...Pointer) error {
	addresses := make([]unsafe.Pointer, len(parameters))
	for i := range parameters {
		addresses[i] = unsafe.Pointer(&parameters[i])
	}
	return failed("launching a CUDA kernel", k.function.Launch(grid.X, grid.Y, 1, block.X, block.Y, 1, 0, s.stream, addresses))
}
