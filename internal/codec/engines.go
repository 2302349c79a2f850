package codec

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/wait"
)

// MaxDecoders is the most that one input has at work on a GPU.
const MaxDecoders = 8

// SurfacesPerDecoder is about how many frames a decoder holds itself.
const SurfacesPerDecoder = 16

// engines shares one GPU among the files that it decodes. A decoder uses only one engine. Each
// file may always run one, and runs more while an engine is idle and their frames have room to wait.
type engines struct {
	count int
	// memory is the bytes that all runs together may decode ahead of their turn.
	memory int64

	mu sync.Mutex
	// busy counts the decoders at work, and at least one for each file.
	busy     int
	reserved int64
	// changed is closed and replaced whenever a run may have become possible.
	changed chan struct{}
}

func newEngines(count int, memory int64) *engines {
	return &engines{count: count, memory: memory, changed: make(chan struct{})}
}

func (e *engines) change(update func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	update()
	close(e.changed)
	e.changed = make(chan struct{})
}

// Share is one file's claim on a GPU's decode engines.
type Share struct {
	*engines
	// decoding counts its runs at work, and unread those whose frames have not all been taken.
	decoding, unread int
}

func (e *engines) join() *Share {
	spareCores.feeding.Add(1)
	e.change(func() { e.busy++ })
	return &Share{engines: e}
}

// Engines is how many decode engines the GPU has.
func (s *Share) Engines() int { return s.count }

// Memory is the bytes of frames that all its files together may decode ahead of their turn.
func (s *Share) Memory() int64 { return s.memory }

func (s *Share) leave() {
	spareCores.feeding.Add(-1)
	s.change(func() { s.busy-- })
}

// Slot is what one run of a decoder holds of a GPU: an engine, and memory for its frames. A nil slot holds nothing.
type Slot struct {
	*Share
	// Bytes is zero for a run that the reader is already waiting for, since its frames need not be stored.
	Bytes int64
}

// Acquire waits until a run that would hold so many bytes may start. There is no use in starting
// one that has room for only part of its frames: it would soon stand still.
func (s *Share) Acquire(ctx context.Context, bytes int64) (*Slot, error) {
	for {
		b, changed := s.tryAcquire(bytes)
		if b != nil {
			return b, nil
		} else if _, _, err := wait.Receive(ctx, changed); err != nil {
			return nil, err
		}
	}
}

func (s *Share) tryAcquire(bytes int64) (*Slot, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// One decoder more than there are engines covers the gaps between runs.
	if s.unread == 0 {
		bytes = 0
	} else if s.busy > s.count || s.reserved+bytes > s.memory {
		return nil, s.changed
	}
	if s.decoding > 0 {
		s.busy++
	}
	s.decoding, s.unread, s.reserved = s.decoding+1, s.unread+1, s.reserved+bytes
	return &Slot{s, bytes}, nil
}

// ReleaseEngine is for when the run has decoded its last packet.
func (b *Slot) ReleaseEngine() {
	if b != nil {
		b.change(func() {
			b.decoding--
			if b.decoding > 0 {
				b.busy--
			}
		})
	}
}

// ReleaseMemory is for when its last frame has been taken.
func (b *Slot) ReleaseMemory() {
	if b != nil {
		b.change(func() { b.unread, b.reserved = b.unread-1, b.reserved-b.Bytes })
	}
}

// cores counts the files of a process that has a GPU: those that feed NVDEC, and those that it refused.
type cores struct{ feeding, refused atomic.Int32 }

var spareCores cores

// share returns the threads for one more file that NVDEC cannot decode. One core is set aside for every two files that it
// does.
func (c *cores) share() (threads int, leave func()) {
	spare := max(1, backend.Cores-int(c.feeding.Load()+1)/2)
	return threadsAmong(spare, int(c.refused.Add(1))), func() { c.refused.Add(-1) }
}
