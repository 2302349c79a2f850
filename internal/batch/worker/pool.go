package worker

import (
	"cmp"
	"context"
	"encoding/gob"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/framepipe/framepipe/internal/gst/pipeline"
	"github.com/framepipe/framepipe/internal/output"
)

// Pool keeps one worker running, and starts another when it has ended. It is safe for concurrent use.
type Pool struct {
	Launch Launch
	// Stall is how long a job may show no activity, and Timeout how long it may take. Zero is no limit.
	Stall, Timeout time.Duration
	// JoinStream checks that raw frames may follow those already on standard output. Its state outlasts any worker.
	JoinStream func(output.Stream) error
	// Receiver gets the frames of the jobs that deliver, each frame once even if its job is tried again.
	Receiver output.Receiver

	// exclusive is held for writing by a job that runs alone, and for reading by every other job.
	exclusive sync.RWMutex
	lastID    atomic.Int64

	mu      sync.Mutex
	current *client
	// past has the meters and the cost of earlier workers.
	past heartbeat
}

// client starts a worker if none is running.
func (p *Pool) client() (_ *client, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.current != nil && p.current.isDead() {
		p.past, p.current = p.total(), nil
	}
	if p.current == nil {
		p.current, err = newClient(p.Launch)
	}
	return p.current, err
}

// Start starts the worker ahead of its first job.
func (p *Pool) Start() { _, _ = p.client() }

// Close ends the worker. No job may be under way.
func (p *Pool) Close() {
	if c := p.running(); c != nil {
		c.kill()
	}
}

func (p *Pool) running() *client {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.current
}

// Readings returns what every meter has counted, in all workers so far.
func (p *Pool) Readings() map[int]pipeline.Reading {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.total().Meters
}

// Cost returns that of all workers so far, if their jobs have meters. It asks the running
// worker, which also brings the Readings up to date.
func (p *Pool) Cost() Cost {
	p.query(context.Background(), request{Heartbeat: true}, time.Second)
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.total().Cost
}

// total adds the current worker to the past ones. It needs mu.
func (p *Pool) total() heartbeat {
	if p.current == nil {
		return p.past
	}
	p.current.mu.Lock()
	defer p.current.mu.Unlock()
	all := heartbeat{Meters: map[int]pipeline.Reading{}, Cost: p.past.Cost.plus(p.current.latest.Cost)}
	maps.Copy(all.Meters, p.past.Meters)
	for id, r := range p.current.latest.Meters {
		all.Meters[id] = all.Meters[id].Plus(r)
	}
	return all
}

// query asks the worker something. It returns the zero report if no worker is running, or if it does not reply in time.
func (p *Pool) query(ctx context.Context, r request, timeout time.Duration) (reply report) {
	c := p.running()
	if c == nil {
		return reply
	}
	r.ID = p.lastID.Add(1)
	defer c.end(r.ID)
	select {
	case reply = <-c.begin(r, nil).reports:
	case <-c.dead:
	case <-ctx.Done():
	case <-time.After(timeout):
	}
	return reply
}

// GPUs returns how many of the host's GPUs the jobs can be spread over.
func (p *Pool) GPUs(ctx context.Context) int {
	p.Start()
	return p.query(ctx, request{CountGPUs: true}, time.Minute).GPUs
}

// Picture returns the latest frame of some meters as a JPEG, or nil.
func (p *Pool) Picture(meters []int) []byte {
	if meters == nil {
		return nil
	}
	return p.query(context.Background(), request{Picture: meters}, 5*time.Second).Picture
}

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
	reports chan report
	stored  output.Listener
	// entries may be read once the result has come.
	entries  output.Entries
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
	case r.Stored != nil:
		waiting.stored(r.Stored)
	case r.Entries != nil && r.Result == nil:
		waiting.entries.Add(r.Entries...)
	case r.Result != nil:
		waiting.entries.Add(r.Entries...)
		waiting.reports <- r
	default:
		waiting.reports <- r
	}
}

// begin sends a request. The call gets its reports until end.
func (c *client) begin(r request, stored output.Listener) *call {
	// A job has at most one question and its result under way.
	waiting := &call{reports: make(chan report, 2), stored: stored}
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
