package worker

import (
	"fmt"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/framepipe/framepipe/internal/output"
)

// sharedMemory is mapped by both processes. Frames for standard output pass through it, and the runner writes
// them, because a worker that died in the middle of a frame would misalign all that follow.
type sharedMemory struct {
	mu     sync.Mutex
	file   *os.File
	mapped []byte
}

// view returns the first bytes of the memory, which grows as needed.
func (m *sharedMemory) view(size int) (_ []byte, err error) {
	if size > len(m.mapped) {
		m.unmap()
		if err := m.file.Truncate(int64(size)); err != nil {
			return nil, err
		}
		m.mapped, err = unix.Mmap(int(m.file.Fd()), 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
		if err != nil {
			return nil, err
		}
	}
	return m.mapped[:size], nil
}

func (m *sharedMemory) unmap() {
	if m.mapped != nil {
		_ = unix.Munmap(m.mapped)
		m.mapped = nil
	}
}

// stdout is the worker's side. Each Write is one whole frame.
type stdout struct{ *runningJob }

func (s stdout) Write(data []byte) (int, error) {
	if err := s.passFrame(data, nil); err != nil {
		return 0, err
	}
	return len(data), nil
}

// deliver is the output.Receiver of a job in a worker process. A frame that cannot be passed on fails the job.
func (j *runningJob) deliver(d output.Delivery) error {
	j.delivering.Add(1)
	defer j.delivering.Add(-1)
	data := d.Data
	d.Data = nil
	return j.passFrame(data, &d)
}

func (j *runningJob) passFrame(data []byte, d *output.Delivery) error {
	m := j.server.frames
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := j.ctx.Err(); err != nil { // The runner may still be reading the previous frame.
		return err
	}
	view, err := m.view(len(data))
	if err != nil {
		return err
	}
	copy(view, data)
	_, err = j.ask(report{Frame: len(data), Delivery: d})
	return err
}

// writeFrame is the runner's side.
func (a *attempt) writeFrame(size int, d *output.Delivery) error {
	m := a.client.frames
	m.mu.Lock()
	defer m.mu.Unlock()
	if a.client.isDead() {
		return nil
	}
	data, err := m.view(size)
	if err == nil && d != nil {
		d.Data = data
		return a.deliver(*d)
	} else if err == nil {
		a.wroteStdout = true
		_, err = a.handler.Stdout().Write(data)
	}
	if err != nil {
		return fmt.Errorf("cannot write to standard output: %w", err)
	}
	return nil
}

// deliver skips the frames that an earlier attempt has delivered.
func (a *attempt) deliver(d output.Delivery) error {
	sink := d.Entry.Sink
	if a.offered[sink]++; a.offered[sink] <= a.delivered[sink] {
		return nil
	}
	a.delivered[sink]++
	return a.pool.Receiver(d)
}
