package gstx

import (
	"context"

	"golang.org/x/sync/semaphore"

	"github.com/framepipe/framepipe/internal/backend"
)

// maxHeldBytes bounds the input that one filter holds. A larger frame goes alone.
const maxHeldBytes = 256 << 20

// maxHeld is how many frames one filter holds: one for each core, up to the
// point where decoding one input sets the pace, and one being delivered.
var maxHeld = min(backend.Cores, 8) + 1

// task is work that runs beside others, and is then delivered in its turn.
type task interface {
	run()
	deliver()
}

// orderedWork runs tasks at once, and delivers each as soon as those before it
// have been, without waiting for the next to arrive.
type orderedWork[T task] struct {
	room  *semaphore.Weighted
	queue chan *slot[T]
	spare chan *slot[T]
}

type slot[T task] struct {
	task   T
	weight int64
	done   chan struct{}
}

func newOrderedWork[T task]() *orderedWork[T] {
	w := &orderedWork[T]{semaphore.NewWeighted(maxHeldBytes), make(chan *slot[T], maxHeld), make(chan *slot[T], maxHeld)}
	for range maxHeld {
		w.spare <- &slot[T]{done: make(chan struct{}, 1)}
	}
	go w.deliverAll()
	return w
}

// add starts a task, once there is room for the bytes that it holds.
func (w *orderedWork[T]) add(task T, bytes int) {
	s := <-w.spare
	s.task, s.weight = task, int64(min(bytes, maxHeldBytes))
	_ = w.room.Acquire(context.Background(), s.weight)
	w.queue <- s
	go s.run()
}

func (s *slot[T]) run() {
	s.task.run()
	s.done <- struct{}{}
}

func (w *orderedWork[T]) deliverAll() {
	for s := range w.queue {
		<-s.done
		s.task.deliver()
		w.room.Release(s.weight)
		w.spare <- s
	}
}

// drain waits until every task has been delivered.
func (w *orderedWork[T]) drain() {
	_ = w.room.Acquire(context.Background(), maxHeldBytes)
	w.room.Release(maxHeldBytes)
}

func (w *orderedWork[T]) close() {
	w.drain()
	close(w.queue)
}
