package wait

import (
	"context"
	"sync"
	"sync/atomic"
)

// Interrupt ends the reading of some demuxers. One call can otherwise take
// minutes, looking for a packet in gigabytes that hold none.
type Interrupt struct {
	set int32

	mu     sync.Mutex
	ctx    context.Context
	cancel context.CancelFunc
}

// Set may be called from any goroutine.
func (i *Interrupt) Set() {
	i.mu.Lock()
	defer i.mu.Unlock()
	atomic.StoreInt32(&i.set, 1)
	if i.cancel != nil {
		i.cancel()
	}
}

// Flag is what C code polls. It is not zero while the interrupt is set.
func (i *Interrupt) Flag() *int32 { return &i.set }

// IsSet may be called from any goroutine.
func (i *Interrupt) IsSet() bool { return atomic.LoadInt32(&i.set) != 0 }

// Clear undoes Set, so that closing can tell an RTSP server to end its session.
func (i *Interrupt) Clear() {
	i.mu.Lock()
	defer i.mu.Unlock()
	if atomic.SwapInt32(&i.set, 0) != 0 {
		i.ctx, i.cancel = nil, nil
	}
}

// Context ends when the interrupt is set. It is for a reader that waits in Go.
func (i *Interrupt) Context() context.Context {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.ctx == nil {
		i.ctx, i.cancel = context.WithCancel(context.Background())
	}
	if i.IsSet() {
		i.cancel()
	}
	return i.ctx
}
