package worker

import (
	"context"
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
	case reply = <-c.begin(r).reports:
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
