package runner

import (
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"syscall"
)

// stdout is standard output for every sink of a run. Frames do not mix, and once the
// reader has gone they are dropped, and the run ends.
type stdout struct {
	mu     sync.Mutex
	to     io.Writer
	closed atomic.Bool
	wake   func()
}

func (s *stdout) Write(frame []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	written, err := s.to.Write(frame)
	if !errors.Is(err, syscall.EPIPE) {
		return written, err
	}
	s.closed.Store(true)
	s.wake()
	return len(frame), nil
}
