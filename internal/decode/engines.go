package decode

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/framepipe/framepipe/internal/backend"
)

// maxDecoders is the most that one input has at work on a GPU.
const maxDecoders = 8

// surfacesPerDecoder is about how many frames a decoder holds itself.
const surfacesPerDecoder = 16

// engines shares one GPU among the files that it decodes. A decoder uses only one engine. Each
// file may always run one, and runs more while an engine is idle and their frames have room to wait.
type engines struct {
	count int
	// room is the bytes that all runs together may decode ahead of their turn.
	room int64

	mu sync.Mutex
	// busy counts the decoders at work, and at least one for each file.
	busy     int
	promised int64
	// changed is closed and replaced whenever a run may have become possible.
	changed chan struct{}
}

func newEngines(count int, room int64) *engines {
	return &engines{count: count, room: room, changed: make(chan struct{})}
}

func (e *engines) change(update func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	update()
	close(e.changed)
	e.changed = make(chan struct{})
}

// seat is one file's place on a GPU.
type seat struct {
	*engines
	// decoding counts its runs at work, and unread those whose frames have not all been taken.
	decoding, unread int
}

func (e *engines) seat() *seat {
	spareCores.feeding.Add(1)
	e.change(func() { e.busy++ })
	return &seat{engines: e}
}

func (s *seat) leave() {
	spareCores.feeding.Add(-1)
	s.change(func() { s.busy-- })
}

// berth is a run's hold on a GPU. A nil one holds nothing.
type berth struct {
	*seat
	// bytes is zero for a run whose turn has come, and which so has no need to get ahead.
	bytes int64
}

// admit waits until a run that would hold so many bytes may start. There is no use in starting
// one that has room for only part of its frames: it would soon stand still.
func (s *seat) admit(ctx context.Context, bytes int64) (*berth, error) {
	for {
		b, changed := s.tryAdmit(bytes)
		if b != nil {
			return b, nil
		} else if _, _, err := receive(ctx, changed); err != nil {
			return nil, err
		}
	}
}

func (s *seat) tryAdmit(bytes int64) (*berth, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// One decoder more than there are engines covers the gaps between runs.
	if s.unread == 0 {
		bytes = 0
	} else if s.busy > s.count || s.promised+bytes > s.room {
		return nil, s.changed
	}
	if s.decoding > 0 {
		s.busy++
	}
	s.decoding, s.unread, s.promised = s.decoding+1, s.unread+1, s.promised+bytes
	return &berth{s, bytes}, nil
}

// decoded gives the engine back.
func (b *berth) decoded() {
	if b != nil {
		b.change(func() {
			if b.decoding--; b.decoding > 0 {
				b.busy--
			}
		})
	}
}

// emptied gives the room back.
func (b *berth) emptied() {
	if b != nil {
		b.change(func() { b.unread, b.promised = b.unread-1, b.promised-b.bytes })
	}
}

// cores counts the files of a process that has a GPU: those that feed NVDEC, and those that it refused.
type cores struct{ feeding, refused atomic.Int32 }

var spareCores cores

// share returns the threads for one more refused file. It leaves a core to every two that feed NVDEC.
func (c *cores) share() (threads int, leave func()) {
	spare := max(1, backend.Cores-int(c.feeding.Load()+1)/2)
	return threadsAmong(spare, int(c.refused.Add(1))), func() { c.refused.Add(-1) }
}
