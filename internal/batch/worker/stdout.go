package worker

import (
	"fmt"
	"os"
	"sync"

	"golang.org/x/sys/unix"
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
	m := s.server.frames
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := s.ctx.Err(); err != nil { // The runner may still be reading the previous frame.
		return 0, err
	}
	view, err := m.view(len(data))
	if err != nil {
		return 0, err
	}
	copy(view, data)
	if _, err := s.ask(report{Frame: len(data)}); err != nil {
		return 0, err
	}
	return len(data), nil
}

// writeFrame is the runner's side.
func (a *attempt) writeFrame(size int) error {
	m := a.client.frames
	m.mu.Lock()
	defer m.mu.Unlock()
	if a.client.isDead() {
		return nil
	}
	data, err := m.view(size)
	if err == nil {
		a.wroteStdout = true
		_, err = a.handler.Stdout().Write(data)
	}
	if err != nil {
		return fmt.Errorf("cannot write to standard output: %w", err)
	}
	return nil
}
