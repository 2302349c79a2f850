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

	"github.com/framepipe/framepipe/elements/sink"
	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/output/shard"
	"github.com/framepipe/framepipe/internal/records"
)

// group is some inputs that share one shard of each sink, or one large input with shards of its own.
// No input lies across two groups: to redo one would then redo every other, one after another.
type group struct {
	key   string
	tasks []*task
	// sizes are those of the shards, by sink.
	sizes map[string]int64
}

func sizeOf(spool sink.Spool) int64 { return spool.Ends[len(spool.Ends)-1] }

// pieces is how many shards come nearest to the size asked for.
func pieces(spool sink.Spool) int64 { return max(1, (sizeOf(spool)+spool.ShardSize/2)/spool.ShardSize) }

// hasRoomFor holds where the task would leave every shard nearer to its size than it is.
func (g *group) hasRoomFor(t *task) bool {
	return !slices.ContainsFunc(t.ending.Spools, func(spool sink.Spool) bool {
		return pieces(spool) > 1 || g.sizes[spool.Sink]+sizeOf(spool)/2 > spool.ShardSize
	})
}

func (g *group) add(t *task) (full bool) {
	g.tasks = append(g.tasks, t)
	for _, spool := range t.ending.Spools {
		g.sizes[spool.Sink] += sizeOf(spool)
		full = full || g.sizes[spool.Sink] >= spool.ShardSize
	}
	return full
}

// tar is one shard, as stretches of spools.
type tar struct {
	*records.Shard
	parts []part
}

type part struct {
	spool      string
	start, end int64
}

// layout is the shards of a group, and for each spool's file the shard of each of its samples.
type layout struct {
	tars   []*tar
	places map[string][]*tar
}

func (g *group) layOut(ctx context.Context, book *records.Book) (*layout, error) {
	l, current := &layout{places: map[string][]*tar{}}, map[string]*tar{}
	for _, t := range g.tasks {
		for _, spool := range t.ending.Spools {
			location, err := output.ParseTemplate(spool.Location)
			if err != nil {
				return nil, err
			}
			share, start, piece := sizeOf(spool)/pieces(spool)+1, int64(0), int64(0)
			for _, end := range spool.Ends {
				// A sample goes to the piece that its middle lies in.
				if now := (start + end) / 2 / share; current[spool.Sink] == nil || now != piece && start > 0 {
					numbered, err := book.NewShard(ctx, location, t.queue.batch.Force)
					if err != nil {
						return nil, err
					}
					current[spool.Sink], piece = &tar{Shard: numbered}, now
					l.tars = append(l.tars, current[spool.Sink])
				}
				to := current[spool.Sink]
				if last := len(to.parts) - 1; last >= 0 && to.parts[last].spool == spool.File {
					to.parts[last].end = end
				} else {
					to.parts = append(to.parts, part{spool.File, start, end})
				}
				l.places[spool.File], start = append(l.places[spool.File], to), end
			}
		}
	}
	return l, nil
}

// commit writes the shards, and hands the tasks to the records. With an error, it has not.
func (g *group) commit(ctx context.Context) error {
	book := g.tasks[0].pass.book
	for _, t := range g.tasks { // two sinks may number their shards in one series
		slices.SortFunc(t.ending.Spools, func(a, b sink.Spool) int { return cmp.Compare(a.Sink, b.Sink) })
	}
	l, err := g.layOut(ctx, book)
	if err != nil {
		return err
	}
	var outcomes []*records.Outcome
	for i, t := range g.tasks {
		o := t.outcome(func(e *sink.Entry) string {
			spool := t.ending.Spools[slices.IndexFunc(t.ending.Spools, func(s sink.Spool) bool { return s.Sink == e.Sink })]
			return string(l.places[spool.File][e.Sample].Path)
		})
		// There may be thousands, so what they have in common is kept once.
		if i > 0 && maps.EqualFunc(o.Backends, outcomes[i-1].Backends, slices.Equal) {
			o.Backends = outcomes[i-1].Backends
		}
		outcomes, t.ending.Uses = append(outcomes, o), nil
	}
	var shards []*records.Shard
	for _, tar := range l.tars {
		shards = append(shards, tar.Shard)
		if n := len(tar.PassedOver); n > 0 {
			g.tasks[0].queue.batch.listener.Log(nil, "warning", fmt.Sprintf("%s is in no record, so it is left as it is, with any samples that it has; shard numbers passed over: %d", tar.PassedOver[0], n))
		}
		if err := book.WriteShard(ctx, tar.Shard, outcomes, func(to io.Writer) error { return tar.write(ctx, to) }); err != nil {
			book.RemoveShards(context.WithoutCancel(ctx), shards)
			return err
		}
	}
	for _, t := range g.tasks {
		t.removeSpools()
		t.report()
	}
	g.tasks[0].queue.batch.commit(ctx, g.tasks, outcomes, shards)
	return nil
}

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
	if _, err = spool.Seek(p.start, io.SeekStart); err == nil {
		_, err = io.CopyN(to, spool, p.end-p.start)
	}
	return err
}
