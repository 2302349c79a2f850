package runner

import (
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"syscall"
)

// stdout is the standard output that all sinks of a run share. It writes one whole frame
// at a time. Once the reader has gone, it drops the frames and ends the run.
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
