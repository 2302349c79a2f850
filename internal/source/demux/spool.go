package demux

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
)

// spool is the copy of one response, which demuxers read while it arrives.
type spool struct {
	ctx      context.Context
	size     int64
	activity *atomic.Int64
	cancel   func()

	mu   sync.Mutex
	grew *sync.Cond
	// The first bytes are in memory, so that a small file needs no disk. rest has the others at their own offsets.
	first  []byte
	rest   *os.File
	length int64
	// ended is io.EOF once the file is whole.
	ended error
}

// startSpool copies a body, whose reading the context and cancel must end. Its size is negative if unknown.
func startSpool(ctx context.Context, body io.Reader, size int64, cancel func(), activity *atomic.Int64) *spool {
	s := &spool{ctx: ctx, size: size, activity: activity, cancel: cancel}
	s.grew = sync.NewCond(&s.mu)
	go func() {
		defer cancel()
		_, err := io.Copy(s, body)
		if err == nil {
			err = io.EOF
		}
		s.end(err)
	}()
	return s
}

func (s *spool) end(cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended == nil {
		s.ended = cause
	}
	s.grew.Broadcast()
}

func (s *spool) Write(data []byte) (n int, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.ended != nil:
		return 0, s.ended
	case s.length < Fetching.Most:
		s.first = append(s.first, data...)
	default:
		if err := s.store(data); err != nil {
			return 0, fmt.Errorf("the server cannot give the file in parts, and it cannot be copied (%w); set TMPDIR to a folder with room", err)
		}
	}
	s.length += int64(len(data))
	s.activity.Add(int64(len(data)))
	s.grew.Broadcast()
	return len(data), nil
}

func (s *spool) store(data []byte) (err error) {
	if s.rest == nil {
		if s.rest, err = os.CreateTemp("", "framepipe-"); err != nil {
			return err
		}
		// With no name, nothing is left behind however the process ends.
		_ = os.Remove(s.rest.Name())
	}
	_, err = s.rest.WriteAt(data, s.length)
	return err
}

func (s *spool) Size() int64 { return s.size }

func (s *spool) ReadSome(to []byte, offset int64) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for offset >= s.length && s.ended == nil {
		s.grew.Wait()
	}
	switch {
	case s.ctx.Err() != nil:
		return 0, errInterrupted
	case s.ended != nil && !errors.Is(s.ended, io.EOF) || offset >= s.length:
		return 0, s.ended
	case offset < int64(len(s.first)):
		return copy(to, s.first[offset:]), nil
	}
	return s.rest.ReadAt(to[:min(int64(len(to)), s.length-offset)], offset)
}

func (s *spool) close() {
	s.end(errInterrupted)
	s.cancel()
	if s.rest != nil {
		_ = s.rest.Close()
	}
}
