package camera

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/framepipe/framepipe/internal/wait"
)

// unpacedUnits is how far a file that is not paced is read ahead.
const unpacedUnits = 16

// queue carries units from the receiver to the decoder. When it is too full it drops all units up to a key frame, so that
// the rest can be decoded.
type queue struct {
	// dropped counts the frames that have been dropped.
	dropped *atomic.Int64
	// filled and emptied wake whoever waits.
	filled, emptied chan struct{}

	mu    sync.Mutex
	units []*unit
	bytes int
	// skipping is set from a drop until the next key frame, and droppedSince counts the frames that were dropped meanwhile.
	skipping     bool
	droppedSince int64
	// ended is the error that take returns after the last unit.
	ended error
}

func newQueue(dropped *atomic.Int64) *queue {
	return &queue{dropped: dropped, filled: make(chan struct{}, 1), emptied: make(chan struct{}, 1)}
}

func signal(wakes chan struct{}) {
	select {
	case wakes <- struct{}{}:
	default:
	}
}

// waitForRoom is for a file that is not paced, which must lose no frame.
func (q *queue) waitForRoom(ctx context.Context) {
	for ctx.Err() == nil {
		q.mu.Lock()
		full := len(q.units) >= unpacedUnits || q.bytes >= budget.queuedPackets
		q.mu.Unlock()
		if !full {
			return
		}
		_, _, _ = wait.Receive(ctx, q.emptied)
	}
}

// put takes ownership of a unit, and never waits.
func (q *queue) put(u *unit) {
	q.mu.Lock()
	defer q.mu.Unlock()
	defer signal(q.filled)
	if q.ended != nil {
		u.Free()
		return
	}
	q.units, q.bytes = append(q.units, u), q.bytes+u.Cost()
	if q.skipping && !u.Entry {
		q.dropBefore(len(q.units))
	} else if q.skipping {
		q.dropBefore(0)
	} else if u.session.pace != pacedByReader && q.overfull() {
		q.catchUp()
	}
}

func (q *queue) overfull() bool {
	return len(q.units) > 1 && (q.bytes > budget.queuedPackets || time.Since(q.units[0].arrival) > q.units[0].session.lag)
}

// catchUp drops the units before the newest key frame, or all of them if that is not enough.
func (q *queue) catchUp() {
	for i, u := range slices.Backward(q.units) {
		if u.Entry && i > 0 {
			q.dropBefore(i)
			break
		}
	}
	if q.overfull() {
		q.dropBefore(len(q.units))
	}
}

func (q *queue) dropBefore(end int) {
	for _, u := range q.units[:end] {
		q.dropped.Add(u.Frames())
		q.droppedSince, q.bytes = q.droppedSince+u.dropped+u.Frames(), q.bytes-u.Cost()
		u.Free()
	}
	q.units = slices.Delete(q.units, 0, end)
	q.skipping = len(q.units) == 0
	if !q.skipping {
		next := q.units[0]
		next.dropped, next.Gap, q.droppedSince = next.dropped+q.droppedSince, true, 0
	}
}

// take returns the next unit, or the error that ended the receiver or the context.
func (q *queue) take(ctx context.Context) (*unit, error) {
	for ctx.Err() == nil {
		if u, ended := q.poll(); u != nil || ended != nil {
			return u, ended
		}
		_, _, _ = wait.Receive(ctx, q.filled)
	}
	return nil, ctx.Err()
}

func (q *queue) poll() (*unit, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.units) == 0 {
		return nil, q.ended
	}
	u := q.units[0]
	q.units[0] = nil
	q.units, q.bytes = q.units[1:], q.bytes-u.Cost()
	signal(q.emptied)
	return u, nil
}

// end lets the units that wait be taken, and refuses more.
func (q *queue) end(cause error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.ended == nil {
		q.ended = cause
	}
	signal(q.filled)
}

func (q *queue) close() {
	q.end(context.Canceled)
	for u, _ := q.poll(); u != nil; u, _ = q.poll() {
		u.Free()
	}
}
