package output

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"
)

const (
	// defaultBatch is how many of the oldest files are remembered. The folders are
	// read again when these are gone.
	defaultBatch = 1 << 16
	// The files are counted again now and then, since others may add or remove some,
	// and sooner after a failure; but for no more than a share of the time.
	recountEvery, retryEvery, restFactor = 10 * time.Minute, 10 * time.Second, 50
	// finishWithin is how long the last deletions may hold up the end of a run.
	finishWithin = 2 * time.Second
)

// retention keeps one location within its limits, from a goroutine of its own.
type retention struct {
	pattern      *pattern
	wake, ending chan struct{}
	ended        chan struct{}
	cancel       context.CancelFunc

	// mu is the location's. It guards the rest, and is held while a file is written
	// or deleted.
	mu     *sync.Mutex
	limits Limits
	ledger ledger
	// newest is never deleted. It is the last file written, if wrote.
	newest string
	wrote  bool
	// fresh is what has been written during a count, and is nil at other times.
	fresh map[string]file
	// countAt is when the next count is due, and zero while the ledger is not kept.
	countAt time.Time
	// rest is the least time between counts that nothing calls for.
	rest time.Duration
	// cutoff makes a count delete the files from before it, when over a batch must go.
	cutoff int64
	// failed is set by a failure since the last count began, and trouble until it is told.
	failed  bool
	trouble error
}

func startRetention(p *pattern, mu *sync.Mutex, limits Limits, batch int) *retention {
	ctx, cancel := context.WithCancel(context.Background())
	r := &retention{
		pattern: p, wake: make(chan struct{}, 1), ending: make(chan struct{}), ended: make(chan struct{}), cancel: cancel,
		mu: mu, limits: limits, ledger: ledger{batch: batch}, cutoff: never,
	}
	go r.run(ctx, limits.IsZero())
	return r
}

func (r *retention) run(ctx context.Context, onlyTidy bool) {
	defer close(r.ended)
	if onlyTidy {
		_ = walk{pattern: r.pattern, tidy: true, visit: func(entry) {}}.run(ctx)
	}
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for last := false; ; {
		for more, mustCount := true, false; more; {
			if more, mustCount = r.step(ctx); mustCount {
				r.count(ctx)
			}
		}
		if last {
			return
		}
		select {
		case <-r.wake:
		case <-tick.C:
		case <-r.ending:
			last = true
		case <-ctx.Done():
			return
		}
	}
}

// finish deletes what is due, if that is quick, and stops.
func (r *retention) finish() {
	defer r.cancel()
	close(r.ending)
	select {
	case <-r.ended:
	case <-time.After(finishWithin):
	}
}

func (r *retention) poke() {
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

// setLimits needs mu.
func (r *retention) setLimits(limits Limits) {
	if limits != r.limits {
		r.limits, r.cutoff = limits, never
		r.poke()
	}
}

// written notes a new file, in place of one of replacedSize if that is not negative.
// It needs mu.
func (r *retention) written(f file, replacedSize int64) {
	r.newest, r.wrote = f.path, true
	switch {
	case r.fresh != nil && len(r.fresh) < r.ledger.batch:
		r.fresh[f.path] = f
	case r.fresh == nil && !r.countAt.IsZero():
		if replacedSize >= 0 {
			r.ledger.replaced(f.path, replacedSize)
		}
		r.ledger.add(f)
		r.poke()
	}
}

// step deletes one file if one is due. It says whether there is more to do, and
// whether that starts with a count.
func (r *retention) step(ctx context.Context) (more, mustCount bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if ctx.Err() != nil || r.limits.IsZero() {
		r.ledger, r.countAt = ledger{batch: r.ledger.batch}, time.Time{}
		return false, false
	}
	next := slices.IndexFunc(r.ledger.oldest, func(f file) bool { return f.path != r.newest })
	if !time.Now().Before(r.countAt) || next < 0 && r.ledger.partial && !r.failed {
		r.fresh, r.failed = map[string]file{}, false
		return true, true
	}
	if next < 0 || r.ledger.oldest[next].modified >= r.expiry() && r.excess() <= 0 {
		return false, false
	}
	r.fail(r.pattern.remove(r.ledger.oldest[next].path))
	r.ledger.drop(next)
	return true, false
}

// expiry is the time before which files are too old.
func (r *retention) expiry() int64 {
	if r.limits.Age == 0 {
		return never
	}
	return time.Now().UnixNano() - int64(r.limits.Age)
}

func (r *retention) excess() int64 {
	if r.limits.Bytes == 0 {
		return -1
	}
	return r.ledger.bytes - r.limits.Bytes
}

// fail notes an error, if there is one, and brings the next count forward.
func (r *retention) fail(err error) {
	if err == nil {
		return
	}
	if !r.failed {
		r.countAt = time.Now().Add(max(retryEvery, r.rest))
	}
	r.failed, r.trouble = true, cmp.Or(r.trouble, err)
}

// count reads the folders, while frames are still written, and makes a new ledger.
func (r *retention) count(ctx context.Context) {
	started := time.Now()
	r.mu.Lock()
	c := newCensus(r.ledger.batch)
	// Most files are neither this new nor this old, and need no lock.
	recent, cutoff := started.Add(-time.Minute).UnixNano(), r.cutoff
	r.ledger = ledger{batch: c.batch}
	r.mu.Unlock()
	err := walk{pattern: r.pattern, tidy: true, visit: func(e entry) {
		if info, ok := statRegular(e.dir, e.name); ok {
			f := file{e.path(), info.Size, info.Mtim.Nano()}
			if f.modified >= cutoff && f.modified < recent || r.sift(ctx, f) {
				c.add(f)
			}
		}
	}}.run(ctx)
	c.settle()

	r.mu.Lock()
	defer r.mu.Unlock()
	r.adopt(c)
	r.rest = restFactor * time.Since(started)
	r.countAt, r.cutoff = time.Now().Add(max(recountEvery, r.rest)), never
	if r.fail(err); r.failed {
		r.countAt = time.Now().Add(max(retryEvery, r.rest))
	} else if due := max(r.expiry(), c.cutoff(r.excess())); c.partial && due > c.oldest[len(c.oldest)-1].modified {
		r.countAt, r.cutoff = time.Now(), due
	}
}

// sift deletes a file from before the cutoff, and reports whether the census needs it.
func (r *retention) sift(ctx context.Context, f file) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, isFresh := r.fresh[f.path]; isFresh {
		return false
	}
	if f.modified >= r.cutoff || f.path == r.newest || ctx.Err() != nil {
		return true
	}
	r.fail(r.pattern.remove(f.path))
	return false
}

// adopt makes the ledger from a census and what was written meanwhile.
func (r *retention) adopt(c *census) {
	r.ledger = ledger{batch: c.batch, partial: c.partial, bytes: c.bytes, oldest: make([]file, 0, len(c.oldest))}
	for _, f := range c.oldest {
		if _, rewritten := r.fresh[f.path]; rewritten {
			r.ledger.bytes -= f.size
		} else {
			r.ledger.oldest = append(r.ledger.oldest, f)
		}
	}
	for _, f := range slices.SortedFunc(maps.Values(r.fresh), compareAge) {
		r.ledger.add(f)
	}
	r.ledger.partial = r.ledger.partial || len(r.fresh) >= c.batch
	if r.fresh = nil; !r.wrote {
		r.newest = c.newest.path
	}
}
