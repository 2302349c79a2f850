package worker

import (
	"cmp"
	"encoding/gob"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/framepipe/framepipe/internal/output"
)

// client is the runner's side of one worker.
type client struct {
	link   *Link
	out    *gob.Encoder
	frames *sharedMemory
	// dead is closed once the worker is gone, and cause then says why.
	dead  chan struct{}
	cause string
	// killed is set if the runner ended the worker, so that no job is under suspicion.
	killed atomic.Bool

	mu    sync.Mutex
	calls map[int64]*call
	// latest has the latest meters and cost.
	latest heartbeat
}

// call is a request that waits for reports.
type call struct {
	reports  chan report
	chunks   [][]output.Entry
	progress atomic.Pointer[Progress]
	// overlapped is set once another call has been under way at the same time.
	overlapped atomic.Bool
}

func newClient(launch Launch) (*client, error) {
	frames, err := newMemoryFile("frames")
	var link *Link
	if err == nil {
		link, err = launch(frames)
	}
	if err != nil {
		_ = frames.Close()
		return nil, fmt.Errorf("cannot start a worker process: %w", err)
	}
	c := &client{link: link, out: gob.NewEncoder(link), frames: &sharedMemory{file: frames}, dead: make(chan struct{}), calls: map[int64]*call{}}
	go c.listen()
	return c, nil
}

// send ignores errors, since the reading side notices a broken connection.
func (c *client) send(r request) { _ = c.out.Encode(r) }

func (c *client) listen() {
	var fatal string
	for decoder := gob.NewDecoder(c.link); fatal == ""; {
		var r report
		if decoder.Decode(&r) != nil {
			break
		}
		c.deliver(r)
		fatal = r.Fatal
	}
	_ = c.link.Close()
	exit := c.link.stop()
	c.cause = cmp.Or(fatal, "the worker process crashed ("+exit+")")
	close(c.dead)
	c.frames.mu.Lock()
	defer c.frames.mu.Unlock()
	c.frames.unmap()
	_ = c.frames.file.Close()
}

func (c *client) deliver(r report) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if r.Heartbeat != nil {
		if r.Heartbeat.Cost.CPU >= c.latest.Cost.CPU { // One heartbeat can overtake another.
			c.latest = *r.Heartbeat
		}
		for id, progress := range r.Heartbeat.Jobs {
			if job := c.calls[id]; job != nil {
				job.progress.Store(&progress)
			}
		}
	}
	switch waiting := c.calls[r.ID]; {
	case waiting == nil:
	case r.Entries != nil:
		waiting.chunks = append(waiting.chunks, r.Entries)
	case r.Result != nil:
		r.Result.Chunks = append(waiting.chunks, r.Result.Chunks...)
		waiting.reports <- r
	default:
		waiting.reports <- r
	}
}

// begin sends a request. The call gets its reports until end.
func (c *client) begin(r request) *call {
	// A job has at most one question and its result under way.
	waiting := &call{reports: make(chan report, 2)}
	waiting.progress.Store(&Progress{})
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, other := range c.calls {
		other.overlapped.Store(true)
		waiting.overlapped.Store(true)
	}
	c.calls[r.ID] = waiting
	// A worker that has stopped reading must not keep the caller from its timeouts.
	go c.send(r)
	return waiting
}

func (c *client) end(id int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.calls, id)
}

// kill ends the worker, and waits until it can write nothing more.
func (c *client) kill() {
	if !c.isDead() {
		c.killed.Store(true)
	}
	_ = c.link.Close()
	<-c.dead
}

func (c *client) isDead() bool {
	select {
	case <-c.dead:
		return true
	default:
		return false
	}
}
