package batch

import (
	"fmt"
	"slices"
	"sync"
)

// packer gathers a queue's inputs into shards in the order of the list, whichever ends first.
// So the shards are the same at any number of jobs, and however often the run was killed.
type packer struct {
	queue *Queue

	// The batch's lock guards these. next is the sequence number whose turn it is.
	next int
	// early are the tasks that wait for their turn, or nil for one with nothing to pack.
	early      map[int]*task
	earlyBytes int64
	draining   bool

	mu sync.Mutex
	// open are the groups that are not yet full, oldest first.
	open []*group
}

// A slow input holds the others' spools on disk, but only so many.
const mostEarly, mostEarlyBytes = 4096, 4 << 30

func (p *packer) hasRoom() bool {
	return p.earlyBytes == 0 || len(p.early) < mostEarly && p.earlyBytes < mostEarlyBytes
}

func (t *task) spooledBytes() (total int64) {
	if t != nil {
		for _, spool := range t.ending.Spools {
			total += sizeOf(spool)
		}
	}
	return total
}

// deposit takes a task's turn, and packs those that are due unless another goroutine is at it.
func (p *packer) deposit(sequence int, t *task) {
	b := p.queue.batch
	b.mu.Lock()
	defer b.mu.Unlock()
	if t == nil && sequence == p.next && !p.draining {
		p.next++
	} else if p.early == nil {
		p.early = map[int]*task{sequence: t}
	} else {
		p.early[sequence] = t
	}
	if p.earlyBytes += t.spooledBytes(); p.draining {
		return
	}
	p.draining = true
	for b.ctx.Err() == nil {
		due, found := p.early[p.next]
		if !found {
			break
		}
		delete(p.early, p.next)
		if p.earlyBytes -= due.spooledBytes(); due != nil {
			b.mu.Unlock()
			p.pack(due)
			b.mu.Lock()
		}
		p.next++
		b.dispatch()
	}
	p.draining = false
}

func (p *packer) pack(t *task) {
	p.mu.Lock()
	defer p.mu.Unlock()
	// A shard holds one config's work.
	for len(p.open) > 0 && !p.open[0].tasks[0].pass.sameWork(t.pass) {
		p.close(p.open[0])
	}
	var places []string
	for _, spool := range t.ending.Spools {
		places = append(places, spool.Sink+"\x00"+spool.Location)
	}
	slices.Sort(places)
	key := fmt.Sprint(places)
	i := slices.IndexFunc(p.open, func(g *group) bool { return g.key == key })
	if i >= 0 && !p.open[i].hasRoomFor(t) {
		p.close(p.open[i])
		i = -1
	}
	if i < 0 {
		i, p.open = len(p.open), append(p.open, &group{key: key, sizes: map[string]int64{}})
	}
	if g := p.open[i]; g.add(t) {
		p.close(g)
	}
}

func (p *pass) sameWork(other *pass) bool {
	return p.fingerprint == other.fingerprint && p.book == other.book && p.RecordedAs == other.RecordedAs
}

func (p *packer) close(g *group) {
	b := p.queue.batch
	p.open = slices.DeleteFunc(p.open, func(other *group) bool { return other == g })
	err := b.ctx.Err()
	if err == nil {
		err = g.commit(b.ctx)
	}
	if err != nil {
		b.Halt(nil, err)
		for _, t := range g.tasks {
			t.abandon()
		}
	}
}

func (p *packer) closeAll() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.open) > 0 {
		p.close(p.open[0])
	}
}

// abandon is for a batch that has stopped. To close a shard early would make the next run's differ.
func (p *packer) abandon() {
	p.closeAll()
	for _, t := range p.early {
		if t != nil {
			t.abandon()
		}
	}
}
