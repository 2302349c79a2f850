package batch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"sync"

	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/output/shard"
	"github.com/framepipe/framepipe/internal/output/template"
	"github.com/framepipe/framepipe/internal/records/store"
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

// group is some inputs that share one shard of each sink, or one large input with shards of its own.
// No input spans two groups, because redoing it would then redo every group in a chain.
type group struct {
	items []*item
	// sizes has the size so far of each sink's shard.
	sizes map[string]int64
}

func sizeOf(spool output.Spool) int64 { return spool.Ends[len(spool.Ends)-1] }

// pieces returns the number of shards that brings each nearest to the requested size.
func pieces(spool output.Spool) int64 {
	return max(1, (sizeOf(spool)+spool.ShardSize/2)/spool.ShardSize)
}

// sharesLocations is false for an input whose row sends it to other shards.
func (g *group) sharesLocations(it *item) bool {
	return slices.EqualFunc(g.items[0].outcome.Spools, it.outcome.Spools, func(a, b output.Spool) bool { return a.Sink == b.Sink && a.Location == b.Location })
}

// hasRoomFor reports whether an item would bring every shard nearer to its requested size.
func (g *group) hasRoomFor(it *item) bool {
	return !slices.ContainsFunc(it.outcome.Spools, func(spool output.Spool) bool {
		return pieces(spool) > 1 || g.sizes[spool.Sink]+sizeOf(spool)/2 > spool.ShardSize
	})
}

func (g *group) add(it *item) (full bool) {
	g.items = append(g.items, it)
	for _, spool := range it.outcome.Spools {
		g.sizes[spool.Sink] += sizeOf(spool)
		full = full || g.sizes[spool.Sink] >= spool.ShardSize
	}
	return full
}

// tar is one shard, as ranges of spools.
type tar struct {
	*store.Shard
	parts []part
}

type part struct {
	spool      string
	start, end int64
}

// placement is the shard of a sink's samples, from one of them up to the next placement.
type placement struct {
	sink, path  string
	firstSample int
}

// layOut divides the spools into numbered shards, and tells each item where its samples go.
func (g *group) layOut(newShard func(*template.Template) (*store.Shard, error)) (tars []*tar, _ error) {
	current := map[string]*tar{}
	for _, it := range g.items {
		for _, spool := range it.outcome.Spools {
			location, err := template.Parse(spool.Location)
			if err != nil {
				return nil, err
			}
			var last *tar
			share, start, piece := sizeOf(spool)/pieces(spool)+1, int64(0), int64(0)
			for sample, end := range spool.Ends {
				// A sample goes to the piece that its middle lies in.
				if now := (start + end) / 2 / share; current[spool.Sink] == nil || now != piece && start > 0 {
					numbered, err := newShard(location)
					if err != nil {
						return nil, err
					}
					current[spool.Sink], piece = &tar{Shard: numbered}, now
					tars = append(tars, current[spool.Sink])
				}
				if last != current[spool.Sink] {
					last = current[spool.Sink]
					it.placed = append(it.placed, placement{spool.Sink, string(last.Path), sample})
				}
				last.add(part{spool.File, start, end})
				last.Samples++
				start = end
			}
		}
	}
	return tars, nil
}

// commit writes the shards, and hands the items to the store. After an error the items are still the caller's.
func (g *group) commit(b *Batch) error {
	ctx, s := b.ctx, g.items[0].pass.store
	tars, err := g.layOut(func(location *template.Template) (*store.Shard, error) { return s.NewShard(ctx, location, b.Force) })
	if err != nil {
		return err
	}
	var outcomes []*store.Outcome
	for i, it := range g.items {
		o := it.record()
		// There may be thousands of outcomes, so equal maps are shared.
		if i > 0 && maps.EqualFunc(o.Backends, outcomes[i-1].Backends, slices.Equal) {
			o.Backends = outcomes[i-1].Backends
		}
		outcomes, it.outcome.Uses = append(outcomes, o), nil
	}
	var shards []*store.Shard
	for _, t := range tars {
		shards = append(shards, t.Shard)
		if n := len(t.PassedOver); n > 0 {
			b.listener.Log(nil, "warning", fmt.Sprintf("%s is in no record, so it is left as it is, with any samples that it has; shard numbers passed over: %d", t.PassedOver[0], n))
		}
		if err := s.WriteShard(ctx, t.Shard, outcomes, func(to io.Writer) error { return t.write(ctx, to) }); err != nil {
			s.RemoveShards(ctx, shards)
			return err
		}
	}
	for _, it := range g.items {
		it.removeSpools()
		it.log()
	}
	b.commit(ctx, g.items, outcomes, shards)
	return nil
}

// add merges the adjacent samples of a spool into one range.
func (t *tar) add(p part) {
	if last := len(t.parts) - 1; last >= 0 && t.parts[last].spool == p.spool {
		t.parts[last].end = p.end
	} else {
		t.parts = append(t.parts, p)
	}
}

// write joins the ranges, which already hold tar members, and adds the trailer.
func (t *tar) write(ctx context.Context, to io.Writer) error {
	for _, p := range t.parts {
		if err := errors.Join(ctx.Err(), p.copyTo(to)); err != nil {
			return err
		}
	}
	_, err := to.Write(shard.Trailer())
	return err
}

func (p part) copyTo(to io.Writer) error {
	spool, err := os.Open(p.spool)
	if err != nil {
		return err
	}
	defer func() { _ = spool.Close() }()
	_, err = io.CopyN(to, io.NewSectionReader(spool, p.start, p.end-p.start), p.end-p.start)
	return err
}
