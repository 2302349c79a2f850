package batch

import (
	"cmp"
	"slices"
	"sync"

	"github.com/framepipe/framepipe/internal/output"
)

// sharder puts a queue's inputs into shared shards in the order of the list, whatever order they end in.
// The shards are therefore the same with any number of jobs, and however often the run was killed.
type sharder struct {
	batch *Batch

	// The batch's lock guards these four. next is the sequence number whose turn it is.
	next int
	// early has the items that wait for their turn, and nil for one that has no samples.
	early      map[int]*item
	earlyBytes int64
	draining   bool

	mu sync.Mutex
	// open are the groups that are not yet full, oldest first.
	open []*group
}

// These limit the spools that pile up on disk behind a slow input.
const maxEarly, maxEarlyBytes = 4096, 4 << 30

func (s *sharder) hasRoom() bool {
	return s.earlyBytes == 0 || len(s.early) < maxEarly && s.earlyBytes < maxEarlyBytes
}

func (it *item) spooledBytes() (total int64) {
	if it != nil {
		for _, spool := range it.outcome.Spools {
			total += sizeOf(spool)
		}
	}
	return total
}

// deposit takes an item, or nil in its place, and adds all whose turn has come, unless another goroutine is doing so.
func (s *sharder) deposit(sequence int, it *item) {
	b := s.batch
	b.mu.Lock()
	defer b.mu.Unlock()
	s.early[sequence] = it
	s.earlyBytes += it.spooledBytes()
	if s.draining {
		return
	}
	s.draining = true
	for b.ctx.Err() == nil {
		next, found := s.early[s.next]
		if !found {
			break
		}
		delete(s.early, s.next)
		s.earlyBytes -= next.spooledBytes()
		if next != nil {
			b.mu.Unlock()
			s.add(next)
			b.mu.Lock()
		}
		s.next++
		b.dispatch()
	}
	s.draining = false
}

func (s *sharder) add(it *item) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// A shard holds the work of one config.
	for len(s.open) > 0 && !s.open[0].items[0].pass.sameWork(it.pass) {
		s.close(s.open[0])
	}
	// A fixed order matters, because two sinks may number their shards in one series.
	slices.SortFunc(it.outcome.Spools, func(a, b output.Spool) int { return cmp.Compare(a.Sink, b.Sink) })
	i := slices.IndexFunc(s.open, func(g *group) bool { return g.sharesLocations(it) })
	if i >= 0 && !s.open[i].hasRoomFor(it) {
		s.close(s.open[i])
		i = -1
	}
	if i < 0 {
		i, s.open = len(s.open), append(s.open, &group{sizes: map[string]int64{}})
	}
	g := s.open[i]
	if full := g.add(it); full {
		s.close(g)
	}
}

func (p *pass) sameWork(other *pass) bool {
	return p.fingerprint == other.fingerprint && p.store == other.store && p.RecordedAs == other.RecordedAs
}

func (s *sharder) close(g *group) {
	b := s.batch
	s.open = slices.DeleteFunc(s.open, func(other *group) bool { return other == g })
	err := b.ctx.Err()
	if err == nil {
		err = g.commit(b)
	}
	if err != nil {
		b.haltOn(nil, err)
		for _, it := range g.items {
			it.abandon()
		}
	}
}

func (s *sharder) closeAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.open) > 0 {
		s.close(s.open[0])
	}
}

// abandon drops the items of a stopped batch. Writing a shard early would make the next run's shards differ.
func (s *sharder) abandon() {
	s.closeAll()
	for _, it := range s.early {
		if it != nil {
			it.abandon()
		}
	}
}
