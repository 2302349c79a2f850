package worker

import (
	"cmp"
	"encoding/gob"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/framepipe/framepipe/elements/sink"
)

// client is the runner's side of one worker.
type client struct {
	link   *Link
	out    *sender[request]
	frames *window
	// dead is closed once the worker is gone, and cause is then why.
	dead  chan struct{}
	cause string

	mu     sync.Mutex
	calls  map[int64]*call
	meters map[int]Reading
	cost   Cost
	// killed is set where the runner has ended the worker, so that no job is under suspicion.
	killed bool
}

// call is a request that waits for reports.
type call struct {
	reports  chan report
	entries  [][]sink.Entry
	progress atomic.Pointer[Progress]
	// accompanied is set once another call has been under way beside it.
	accompanied atomic.Bool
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
	c := &client{link: link, out: newSender[request](link), frames: &window{file: frames}, dead: make(chan struct{}), calls: map[int64]*call{}}
	go c.listen()
	return c, nil
}

func (c *client) listen() {
	var r report
	for decoder := gob.NewDecoder(c.link); r.Fatal == ""; {
		if r = (report{}); decoder.Decode(&r) != nil {
			break
		}
		c.deliver(r)
	}
	_ = c.link.Close()
	ending := c.link.stop()
	c.cause = cmp.Or(r.Fatal, "the worker process crashed ("+ending+")")
	close(c.dead)
	c.frames.mu.Lock()
	defer c.frames.mu.Unlock()
	c.frames.unmap()
	_ = c.frames.file.Close()
}

func (c *client) deliver(r report) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if r.Pulse != nil {
		if r.Pulse.Cost.CPU >= c.cost.CPU { // one pulse can overtake another
			c.meters, c.cost = r.Pulse.Meters, r.Pulse.Cost
		}
		for id, progress := range r.Pulse.Jobs {
			if waiting := c.calls[id]; waiting != nil {
				waiting.progress.Store(&progress)
			}
		}
	} else if waiting := c.calls[r.ID]; waiting != nil {
		waiting.take(r)
	}
}

func (c *call) take(r report) {
	if r.Entries != nil {
		c.entries = append(c.entries, r.Entries)
		return
	}
	if r.Result != nil {
		r.Result.Batches = append(c.entries, r.Result.Batches...)
	}
	c.reports <- r
}

// begin sends a request. The call's reports come until it is hung up.
func (c *client) begin(r request) (_ *call, hangUp func()) {
	// A job has at most a question and its result under way.
	waiting := &call{reports: make(chan report, 2)}
	waiting.progress.Store(&Progress{})
	c.mu.Lock()
	for _, other := range c.calls {
		other.accompanied.Store(true)
		waiting.accompanied.Store(true)
	}
	c.calls[r.ID] = waiting
	c.mu.Unlock()
	// A worker that has stopped reading must not keep the caller from its timeouts.
	go c.out.send(r)
	return waiting, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.calls, r.ID)
	}
}

// kill ends the worker, and waits until it can write nothing more.
func (c *client) kill() {
	c.mu.Lock()
	c.killed = c.killed || !c.isDead()
	c.mu.Unlock()
	_ = c.link.Close()
	<-c.dead
}

func (c *client) wasKilled() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.killed
}

func (c *client) isDead() bool {
	select {
	case <-c.dead:
		return true
	default:
		return false
	}
}
