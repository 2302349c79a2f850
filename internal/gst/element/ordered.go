package element

import (
	"context"

	"golang.org/x/sync/semaphore"

	"github.com/framepipe/framepipe/internal/backend"
)

// maxHeldBytes bounds the input that one filter holds. A larger frame goes alone.
const maxHeldBytes = 256 << 20

// maxHeld is how many frames one filter holds: one for each core, and one that is being pushed.
// More than eight cores do not help, since the decoding of one input then sets the pace.
var maxHeld = min(backend.Cores, 8) + 1

// orderedWork runs a filter's jobs at once, and delivers each as soon as those before it
// have been, without waiting for the next to arrive.
type orderedWork struct {
	room *semaphore.Weighted
	// A slot is taken from spare, and sent both to waiting, for a worker, and to queue, which keeps the order.
	spare, waiting, queue chan *slot
}

// slot is reused, so that a frame allocates nothing.
type slot struct {
	job
	weight int64
	done   chan struct{}
}

func newOrderedWork(meter Meter) *orderedWork {
	w := &orderedWork{semaphore.NewWeighted(maxHeldBytes), make(chan *slot, maxHeld), make(chan *slot, maxHeld), make(chan *slot, maxHeld)}
	for range maxHeld {
		w.spare <- &slot{done: make(chan struct{}, 1)}
		go w.runAll(meter)
	}
	go w.deliverAll()
	return w
}

// add starts a job, once there is room for the bytes that it holds.
func (w *orderedWork) add(j job, bytes int) {
	s := <-w.spare
	s.job, s.weight = j, int64(min(bytes, maxHeldBytes))
	_ = w.room.Acquire(context.Background(), s.weight)
	w.queue <- s
	w.waiting <- s
}

func (w *orderedWork) runAll(meter Meter) {
	var s *slot
	run := func() { s.run() } // made once, so that a frame allocates nothing
	for s = range w.waiting {
		meter.Work(run)
		s.done <- struct{}{}
	}
}

func (w *orderedWork) deliverAll() {
	for s := range w.queue {
		<-s.done
		s.deliver()
		w.room.Release(s.weight)
		w.spare <- s
	}
}

// drain waits until every job has been delivered.
func (w *orderedWork) drain() {
	_ = w.room.Acquire(context.Background(), maxHeldBytes)
	w.room.Release(maxHeldBytes)
}

func (w *orderedWork) close() {
	w.drain()
	close(w.waiting)
	close(w.queue)
}
