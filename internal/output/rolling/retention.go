package rolling

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/framepipe/framepipe/internal/output/template"
)

const (
	// defaultCapacity is how many of the oldest files are remembered. The folders are scanned again
	// once these have been deleted.
	defaultCapacity = 1 << 16
	// The folders are also scanned periodically, since other programs may add or remove files, and
	// sooner after a failure. The pause between such scans is at least pauseFactor times as long as one takes.
	rescanEvery, retryEvery, pauseFactor = 10 * time.Minute, 10 * time.Second, 50
	// finishWithin is how long the last deletions may hold up the end of a run.
	finishWithin = 2 * time.Second
)

// retention keeps one location within its limits, from a goroutine of its own.
type retention struct {
	pattern             *template.Pattern
	wake, ending, ended chan struct{}
	cancel              context.CancelFunc

	// mu is the location's lock. It guards the rest, and is held while a file is written or deleted.
	mu       *sync.Mutex
	warnings *warnings
	limits   Limits
	files    inventory
	// newest is never deleted. If wrote is set, it is the last file that this run wrote.
	newest string
	wrote  bool
	// fresh holds the files that were written during a scan, and is nil at other times.
	fresh map[string]file
	// scanAt is when the next scan is due. It is zero while there are no limits, and so no inventory.
	scanAt time.Time
	// minPause is the least time between periodic scans.
	minPause time.Duration
	// cutoff makes a scan itself delete the files from before it, when more must go than the inventory lists.
	cutoff int64
	// failed is set by a failure since the last scan began.
	failed bool
}

func startRetention(l *location, limits Limits, capacity int) *retention {
	ctx, cancel := context.WithCancel(context.Background())
	r := &retention{
		pattern: l.pattern, wake: make(chan struct{}, 1), ending: make(chan struct{}), ended: make(chan struct{}), cancel: cancel,
		mu: &l.mu, warnings: &l.warnings, limits: limits, files: inventory{capacity: capacity}, cutoff: never,
	}
	go r.run(ctx, limits.IsZero())
	return r
}

func (r *retention) run(ctx context.Context, onlyTidy bool) {
	defer close(r.ended)
	if onlyTidy {
		_ = walk{Pattern: r.pattern, tidy: true, visit: func(entry) {}}.run(ctx)
	}
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for last := false; ; {
		for more, mustScan := true, false; more; {
			more, mustScan = r.step(ctx)
			if mustScan {
				r.scan(ctx)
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

func (r *retention) wakeUp() {
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

// setLimits needs mu.
func (r *retention) setLimits(limits Limits) {
	if limits != r.limits {
		r.limits, r.cutoff = limits, never
		r.wakeUp()
	}
}

// added notes a new file. If it replaced one, replacedSize is the size of that, and otherwise -1.
// It needs mu.
func (r *retention) added(f file, replacedSize int64) {
	r.newest, r.wrote = f.path, true
	switch {
	case r.fresh != nil && len(r.fresh) < r.files.capacity:
		r.fresh[f.path] = f
	case r.fresh == nil && !r.scanAt.IsZero():
		if replacedSize >= 0 {
			r.files.replaced(f.path, replacedSize)
		}
		r.files.add(f)
		r.wakeUp()
	}
}

// step deletes one file if one is due. It says whether there is more to do, and
// whether that starts with a scan.
func (r *retention) step(ctx context.Context) (more, mustScan bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if ctx.Err() != nil || r.limits.IsZero() {
		r.files, r.scanAt = inventory{capacity: r.files.capacity}, time.Time{}
		return false, false
	}
	next := slices.IndexFunc(r.files.oldest, func(f file) bool { return f.path != r.newest })
	if !time.Now().Before(r.scanAt) || next < 0 && r.files.partial && !r.failed {
		r.fresh, r.failed = map[string]file{}, false
		return true, true
	}
	if next < 0 || r.files.oldest[next].modified >= r.expiry() && r.excess() <= 0 {
		return false, false
	}
	r.fail(remove(r.pattern.Root, r.files.oldest[next].path))
	r.files.drop(next)
	return true, false
}

// expiry is the time before which files are too old.
func (r *retention) expiry() int64 {
	if r.limits.Age == 0 {
		return never
	}
	return time.Now().UnixNano() - int64(r.limits.Age)
}

// excess is how many bytes must be deleted.
func (r *retention) excess() int64 {
	if r.limits.Bytes == 0 {
		return -1
	}
	return r.files.bytes - r.limits.Bytes
}

// fail notes an error, if there is one, and brings the next scan forward.
func (r *retention) fail(err error) {
	if err == nil {
		return
	}
	if !r.failed {
		r.scanAt = time.Now().Add(max(retryEvery, r.minPause))
	}
	r.failed = true
	r.warnings.retentionFailed(err)
}

// scan reads the folders and makes a new inventory. Frames are still written meanwhile.
func (r *retention) scan(ctx context.Context) {
	started := time.Now()
	r.mu.Lock()
	s := newScan(r.files.capacity)
	// Most files are between these two times, and can be counted without the lock.
	cutoff, recent := r.cutoff, started.Add(-time.Minute).UnixNano()
	r.files = inventory{capacity: s.capacity}
	r.mu.Unlock()
	err := walk{Pattern: r.pattern, tidy: true, visit: func(e entry) {
		if f, ok := e.stat(); ok && (f.modified >= cutoff && f.modified < recent || r.countOrDelete(ctx, f)) {
			s.found(f)
		}
	}}.run(ctx)
	s.trim()

	r.mu.Lock()
	defer r.mu.Unlock()
	r.adopt(s)
	r.fail(err)
	r.minPause = pauseFactor * time.Since(started)
	r.scanAt, r.cutoff = time.Now().Add(max(rescanEvery, r.minPause)), never
	if r.failed {
		r.scanAt = time.Now().Add(max(retryEvery, r.minPause))
	} else if due := max(r.expiry(), s.cutoff(r.excess())); s.partial && due > s.oldest[len(s.oldest)-1].modified {
		r.scanAt, r.cutoff = time.Now(), due
	}
}

// countOrDelete deletes a file from before the cutoff, and reports whether the scan must count the file.
func (r *retention) countOrDelete(ctx context.Context, f file) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, isFresh := r.fresh[f.path]; isFresh {
		return false
	}
	if f.modified >= r.cutoff || f.path == r.newest || ctx.Err() != nil {
		return true
	}
	r.fail(remove(r.pattern.Root, f.path))
	return false
}

// adopt makes the inventory from a scan and from what was written during it.
func (r *retention) adopt(s *scan) {
	r.files = s.inventory
	r.files.oldest = make([]file, 0, len(s.oldest))
	for _, f := range s.oldest {
		if _, rewritten := r.fresh[f.path]; rewritten {
			r.files.bytes -= f.size
		} else {
			r.files.oldest = append(r.files.oldest, f)
		}
	}
	for _, f := range slices.SortedFunc(maps.Values(r.fresh), compareAge) {
		r.files.add(f)
	}
	r.files.partial = r.files.partial || len(r.fresh) >= s.capacity
	r.fresh = nil
	if !r.wrote {
		r.newest = s.newest.path
	}
}
