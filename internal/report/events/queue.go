package events

import (
	"sync"
	"time"
)

const (
	// queueBytes is about 70,000 frame events. A commit announces all the frames of its inputs at once.
	queueBytes = 16 << 20
	// chunkBytes is the most that a pipe takes whole or not at all, so that an exit leaves no part of a line.
	chunkBytes = 4096
	// lastBytes is as much of a queue as is still sent to a reader that is behind at the end.
	lastBytes = 512 << 10
)

// queue is a reader that may be slow. One goroutine passes its lines on, with drain.
type queue struct {
	// makeRoom, if set, lets the system hold lastBytes for the reader.
	makeRoom func()
	// woken tells drain of a change, and drained is closed when that has returned.
	woken, drained chan struct{}

	mu    sync.Mutex
	lines []queuedLine
	bytes int
	// missed counts the events that were left out after the last of the lines, and allMissed all so far.
	missed, allMissed int64
	ended             bool
}

type queuedLine struct {
	text []byte
	// missedBefore counts the events that were left out just before it.
	missedBefore int64
}

func newQueue() *queue { return &queue{woken: make(chan struct{}, 1), drained: make(chan struct{})} }

func (q *queue) change(do func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	do()
	select {
	case q.woken <- struct{}{}:
	default:
	}
}

func (q *queue) take(line []byte) {
	q.change(func() {
		if q.bytes+len(line) > queueBytes {
			q.missed, q.allMissed = q.missed+1, q.allMissed+1
			return
		}
		q.lines, q.bytes, q.missed = append(q.lines, queuedLine{line, q.missed}), q.bytes+len(line), 0
	})
}

// next appends whole lines to an empty chunk, and reports whether the stream has ended.
func (q *queue) next(chunk []byte) (_ []byte, ended bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.lines) > 0 {
		first := &q.lines[0]
		switch {
		case len(chunk) > 0 && (first.missedBefore > 0 || len(chunk)+len(first.text) > chunkBytes):
			return chunk, q.ended
		case first.missedBefore > 0:
			chunk, first.missedBefore = append(chunk, missedLine(first.missedBefore)...), 0
		default:
			chunk, q.bytes = append(chunk, first.text...), q.bytes-len(first.text)
			first.text, q.lines = nil, q.lines[1:]
		}
	}
	if len(chunk) == 0 && q.missed > 0 {
		chunk, q.missed = append(chunk, missedLine(q.missed)...), 0
	}
	return chunk, q.ended
}

// drain passes the lines on until the stream has ended, a write fails or gone is closed.
func (q *queue) drain(write func([]byte) error, gone <-chan struct{}) error {
	defer close(q.drained)
	for chunk, ended := []byte(nil), false; ; {
		chunk, ended = q.next(chunk[:0])
		if len(chunk) > 0 {
			if err := write(chunk); err != nil {
				return err
			}
			continue
		} else if ended {
			return nil
		}
		select {
		case <-q.woken:
		case <-gone:
			return nil
		}
	}
}

// finish cuts the queue of a reader that is behind, so that the count of what it has missed can still reach it.
func (q *queue) finish() {
	q.change(func() { q.ended = true })
	if q.awaitDrained() {
		return
	}
	q.change(func() { q.cut(lastBytes) })
	if q.makeRoom != nil {
		q.makeRoom()
	}
	if !q.awaitDrained() {
		q.change(func() { q.cut(0) })
	}
}

// cut leaves out the latest lines, until the rest fit in a size. It needs the lock.
func (q *queue) cut(size int) {
	for q.bytes > size {
		last := q.lines[len(q.lines)-1]
		q.lines, q.bytes = q.lines[:len(q.lines)-1], q.bytes-len(last.text)
		q.missed, q.allMissed = q.missed+1+last.missedBefore, q.allMissed+1
	}
}

// awaitDrained counts short waits and not the clock, so that a stall of this process does not look like a slow reader.
func (q *queue) awaitDrained() bool {
	const step = 10 * time.Millisecond
	for range finishWait / step {
		select {
		case <-q.drained:
			return true
		case <-time.After(step):
		}
	}
	return false
}
