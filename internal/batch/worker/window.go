package worker

import (
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// window is memory that both processes see. Frames for standard output pass through it,
// and the runner writes them: a worker could die in the middle of one, and so shift all that follow.
type window struct {
	mu     sync.Mutex
	file   *os.File
	mapped []byte
}

// view returns the first bytes of the window, and makes it larger if need be.
func (w *window) view(size int) (_ []byte, err error) {
	if size > len(w.mapped) {
		w.unmap()
		if err := w.file.Truncate(int64(size)); err != nil {
			return nil, err
		}
		w.mapped, err = unix.Mmap(int(w.file.Fd()), 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
		if err != nil {
			return nil, err
		}
	}
	return w.mapped[:size], nil
}

func (w *window) unmap() {
	if w.mapped != nil {
		_ = unix.Munmap(w.mapped)
		w.mapped = nil
	}
}

// stdout takes whole frames.
type stdout struct{ *playback }

func (s stdout) Write(frame []byte) (int, error) {
	if len(frame) == 0 {
		return 0, nil
	}
	w := s.server.frames
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := s.ctx.Err(); err != nil { // the runner may still be reading the last
		return 0, err
	}
	view, err := w.view(len(frame))
	if err != nil {
		return 0, err
	}
	copy(view, frame)
	if _, err := s.ask(report{Frame: len(frame)}); err != nil {
		return 0, err
	}
	return len(frame), nil
}
