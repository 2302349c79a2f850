package decode

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/framepipe/framepipe/internal/storage"
)

// ranges is a remote file of which any part can be asked for.
type ranges interface {
	ReadAt(ctx context.Context, to []byte, offset int64) (int, error)
}

// span is the bytes of a file from start up to end.
type span struct{ start, end int64 }

// object is a remote file, and the parts of it that its demuxers have lately used.
type object struct {
	ranges
	size   int64
	ctx    context.Context
	cancel context.CancelFunc

	lock sync.Mutex
	// extents never overlap. The last was used last.
	extents []*extent
	held    int64
	// expected, in order, is what is going to be read, where that is known.
	expected []span
	// failure ends all reading, so that no fallback waits out the retries again.
	failure error
}

// extent is one request. Its data and err are set before arrived is closed.
type extent struct {
	span
	arrived chan struct{}
	data    []byte
	err     error
}

var errInterrupted = errors.New("the reading was interrupted")

// newObject takes the context of all its requests.
func newObject(ctx context.Context) *object {
	o := &object{}
	o.ctx, o.cancel = context.WithCancel(ctx)
	return o
}

func objectOf(ctx context.Context, found *storage.Object, activity *atomic.Int64) *object {
	o := newObject(ctx)
	found.Received, o.ranges, o.size = activity, found, found.Size
	return o
}

func openObject(ctx context.Context, url string, activity *atomic.Int64) (*object, error) {
	var found *storage.Object
	if err := do(ctx, func() (err error) {
		found, err = storage.OpenObject(ctx, url)
		return err
	}); err != nil {
		return nil, err
	} else if found.Size == 0 {
		return nil, errEmpty
	}
	return objectOf(ctx, found, activity), nil
}

// do runs work that waits for the network. After an error it may still be running.
func do(ctx context.Context, work func() error) error {
	ended := make(chan struct{})
	var failure error
	go func() {
		defer close(ended)
		failure = work()
	}()
	if err := await(ctx, ended); err != nil {
		return err
	}
	return withoutURL(failure)
}

func await(ctx context.Context, ended <-chan struct{}) error {
	if _, _, _ = receive(ctx, ended); ctx.Err() != nil {
		return errInterrupted
	}
	return nil
}

func withoutURL(err error) error {
	if pathErr, is := errors.AsType[*fs.PathError](err); is {
		return pathErr.Err
	}
	return err
}

func (o *object) expect(spans []span) {
	o.lock.Lock()
	defer o.lock.Unlock()
	o.expected = spans
}

// read copies what one extent has from an offset on. The reader has come along run bytes in a row.
func (o *object) read(to []byte, offset, run int64) (int, error) {
	e, err := o.reach(offset, run)
	if err == nil {
		err = await(o.ctx, e.arrived)
	}
	if err != nil {
		return 0, err
	} else if e.err != nil {
		o.lock.Lock()
		defer o.lock.Unlock()
		o.failure = withoutURL(e.err)
		return 0, o.failure
	}
	return copy(to, e.data[offset-e.start:]), nil
}

// reach returns the extent of an offset, and asks for what is likely to be read next.
func (o *object) reach(offset, run int64) (*extent, error) {
	o.lock.Lock()
	defer o.lock.Unlock()
	if o.failure != nil {
		return nil, o.failure
	}
	next, known := slices.BinarySearchFunc(o.expected, offset, func(s span, offset int64) int {
		return cmp.Compare(max(s.start, min(offset, s.end-1)), offset)
	})
	switch ahead := min(max(run, budget.leastFetch), budget.readAhead); {
	case known:
		for ahead = budget.readAhead; ahead > 0 && next < len(o.expected); next++ {
			s := span{max(offset, o.expected[next].start), o.expected[next].end}
			o.fetch(s, s.start+ahead, budget.mostFetch)
			ahead -= max(s.end-s.start, budget.leastFetch)
		}
	case o.size <= budget.mostFetch:
		o.fetch(span{0, o.size}, o.size, o.size)
	case run < budget.leastFetch:
		o.fetch(span{offset, o.size}, offset+1, ahead)
	default:
		o.fetch(span{offset, o.size}, offset+ahead, min(ahead, budget.mostFetch))
	}
	at := slices.IndexFunc(o.extents, func(e *extent) bool { return e.start <= offset && offset < e.end })
	found := o.extents[at]
	o.extents = append(slices.Delete(o.extents, at, at+1), found)
	o.trim(offset)
	return found, nil
}

// fetch asks for what is missing of a span, in requests of up to a size that start before a limit.
func (o *object) fetch(s span, limit, size int64) {
	for at := s.start; at < min(limit, s.end); {
		next := span{at, min(at+size, s.end)}
		for _, e := range o.extents {
			if e.start <= at && at < e.end {
				next = span{e.end, e.end}
				break
			} else if e.start > at {
				next.end = min(next.end, e.start)
			}
		}
		if at = next.end; next.start < next.end {
			o.request(next)
		}
	}
}

func (o *object) request(s span) {
	e := &extent{span: s, arrived: make(chan struct{}), data: make([]byte, s.end-s.start)}
	o.extents, o.held = append(o.extents, e), o.held+s.end-s.start
	go func() {
		defer close(e.arrived)
		_, e.err = o.ReadAt(o.ctx, e.data, s.start)
	}()
}

// trim forgets the extents that were used longest ago. Those just ahead have yet to be.
func (o *object) trim(offset int64) {
	const maxExtents = 256
	for o.held > budget.fetched || len(o.extents) > maxExtents {
		at := max(0, slices.IndexFunc(o.extents, func(e *extent) bool { return e.end <= offset || e.start > offset+budget.readAhead }))
		o.held -= int64(len(o.extents[at].data))
		o.extents = slices.Delete(o.extents, at, at+1)
	}
}

// objectReader is one demuxer's way through an object. The longer it goes straight on, the more is read ahead.
type objectReader struct {
	*object
	next, run int64
}

func (r *objectReader) Size() int64 { return r.size }

func (r *objectReader) ReadSome(to []byte, offset int64) (int, error) {
	// Short hops pass over the other streams.
	if gap := offset - r.next; max(gap, -gap) > max(budget.leastFetch, min(r.run, budget.readAhead)/2) {
		r.run = 0
	}
	n, err := r.read(to, offset, r.run)
	r.next, r.run = offset+int64(n), r.run+int64(n)
	return n, err
}
