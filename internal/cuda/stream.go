//go:build cuda

package cuda

import (
	"unsafe"

	"gorgonia.org/cu"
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
	done, err := cu.MakeEvent(cu.BlockingSyncEvent | cu.DisableTiming)
	if err != nil {
		_ = stream.Destroy()
		return nil, failed("creating a CUDA event", err)
	}
	return &Stream{d, stream, done}, nil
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

// Wait sleeps until the queued work is done. It waits on an event because
// waiting on the stream would spin a core.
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

// Finish queues work and waits for it, also for what was queued before a failure.
func (s *Stream) Finish(queue func(*Stream) error) error {
	err := queue(s)
	if waitErr := s.Wait(); err == nil {
		return waitErr
	}
	return err
}

// Run is Finish on a pooled stream, with the device made current.
func (d *Device) Run(queue func(*Stream) error) error {
	return d.Do(func() error {
		s, err := d.TakeStream()
		if err != nil {
			return err
		}
		defer s.Release()
		return s.Finish(queue)
	})
}
