package worker

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/framepipe/framepipe/elements/sink"
)

// Pool keeps a worker going, and starts another when it has ended. It is safe for concurrent use.
type Pool struct {
	Launch Launch
	// Stall is how long a job may show no activity, and Timeout how long it may take. Zero is no limit.
	Stall, Timeout time.Duration
	// JoinStream is that of the run's sinks, which outlasts any worker.
	JoinStream func(sink.Stream) error

	// company is held for writing by a job that runs alone.
	company sync.RWMutex
	lastID  atomic.Int64

	mu      sync.Mutex
	current *client
	// past is what the meters of earlier workers counted.
	past     map[int]Reading
	pastCost Cost
}

func (p *Pool) client() (_ *client, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.current != nil && p.current.isDead() {
		p.past, p.pastCost, p.current = p.readings(), p.cost(), nil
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

// Readings returns what every meter has counted.
func (p *Pool) Readings() map[int]Reading {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.readings()
}

func (p *Pool) readings() map[int]Reading {
	all := map[int]Reading{}
	add := func(readings map[int]Reading) {
		for id, r := range readings {
			all[id] = all[id].Plus(r)
		}
	}
	if add(p.past); p.current != nil {
		p.current.mu.Lock()
		defer p.current.mu.Unlock()
		add(p.current.meters)
	}
	return all
}

// query returns the zero report if the worker does not reply in time.
func (p *Pool) query(ctx context.Context, c *client, r request, timeout time.Duration) report {
	r.ID = p.lastID.Add(1)
	waiting, hangUp := c.begin(r)
	defer hangUp()
	select {
	case reply := <-waiting.reports:
		return reply
	case <-c.dead:
	case <-ctx.Done():
	case <-time.After(timeout):
	}
	return report{}
}

// GPUs returns how many of the host's GPUs the jobs can be spread over.
func (p *Pool) GPUs(ctx context.Context) int {
	c, err := p.client()
	if err != nil {
		return 0
	}
	return p.query(ctx, c, request{CountGPUs: true}, time.Minute).GPUs
}

// Picture returns the latest frame of some meters as a JPEG, or nil.
func (p *Pool) Picture(meters []int) []byte {
	c := p.running()
	if c == nil || meters == nil {
		return nil
	}
	return p.query(context.Background(), c, request{Picture: meters}, 5*time.Second).Picture
}
