package events

import (
	"encoding/json"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Stream passes events to its readers, in the same order to all. It is safe for concurrent use. A nil Stream has no readers.
type Stream struct {
	warn func(string)
	// count is the length of readers, so that an event which nobody reads costs no lock.
	count atomic.Int64

	mu      sync.Mutex
	readers []reader
	closed  bool
}

// reader is where a Stream's lines go.
type reader interface {
	// take must not wait for another program. The line never changes.
	take(line []byte)
	// finish is called after the last line, and waits only briefly.
	finish()
}

// New returns a stream without readers. It calls warn when events could not be written to a file or pipe.
func New(warn func(string)) *Stream { return &Stream{warn: warn} }

// HasReaders reports whether an event would go anywhere.
func (s *Stream) HasReaders() bool { return s != nil && s.count.Load() > 0 }

// maxReaders bounds the memory of all queues together.
const maxReaders = 32

func (s *Stream) add(r reader) (added bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed || len(s.readers) == maxReaders {
		return false
	}
	s.readers = append(s.readers, r)
	s.count.Store(int64(len(s.readers)))
	return true
}

func (s *Stream) remove(gone reader) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.readers = slices.DeleteFunc(s.readers, func(r reader) bool { return r == gone })
	s.count.Store(int64(len(s.readers)))
}

func (s *Stream) publish(line []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.readers {
		r.take(line)
	}
}

// finishWait is how long a reader gets for its queue at the end. Twice that must fit between the runner's
// deadline for stopping and the forced exit.
const finishWait = 400 * time.Millisecond

// Close gives the readers a moment to take what is queued. Later events go nowhere.
func (s *Stream) Close() {
	if s == nil {
		return
	}
	s.mu.Lock()
	readers := s.readers
	s.readers, s.closed = nil, true
	s.count.Store(0)
	s.mu.Unlock()
	var finishing sync.WaitGroup
	for _, r := range readers {
		finishing.Go(r.finish)
	}
	finishing.Wait()
}

// encode returns an event's line. No field of these types can fail to encode.
func encode[E frameEvent | inputEvent | outageEvent | reloadEvent | missedEvent](event E) []byte {
	line, _ := json.Marshal(event)
	return append(line, '\n')
}

func missedLine(count int64) []byte { return encode(missedEvent{newHeader("missed"), count}) }
