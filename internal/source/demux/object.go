package demux

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/framepipe/framepipe/internal/storage"
	"github.com/framepipe/framepipe/internal/wait"
)

// Fetching bounds what is fetched of a remote file, in bytes. Kept stays in memory, and ReadAhead of that is
// asked for before it is needed, in requests of Least to Most. Only tests change it.
var Fetching = FetchLimits{Kept: 24 << 20, ReadAhead: 8 << 20, Least: 64 << 10, Most: 2 << 20}

// FetchLimits is the type of Fetching.
type FetchLimits struct{ Kept, ReadAhead, Least, Most int64 }

// Ranges is a remote file of which any part can be asked for.
type Ranges interface {
	ReadAt(ctx context.Context, to []byte, offset int64) (int, error)
}

// Span is the bytes of a file from Start up to End.
type Span struct{ Start, End int64 }

// Object is a file of which any part can be read, and the parts of it that its demuxers have lately used.
type Object struct {
	Ranges
	Size    int64
	version string
	ctx     context.Context
	cancel  context.CancelFunc

	lock sync.Mutex
	// extents never overlap, and the most recently used comes last.
	extents []*extent
	held    int64
	// expected, in order, is what is going to be read, where that is known.
	expected []Span
	// failure ends all reading, so that no fallback waits out the retries again.
	failure error
}

// extent is one request. Its data and err are set before arrived is closed.
type extent struct {
	Span
	arrived chan struct{}
	data    []byte
	err     error
}

var errInterrupted = errors.New("the reading was interrupted")

// NewObject takes the context of all its requests.
func NewObject(ctx context.Context, from Ranges, size int64) *Object {
	o := &Object{Ranges: from, Size: size}
	o.ctx, o.cancel = context.WithCancel(ctx)
	return o
}

func objectOf(ctx context.Context, found *storage.Object, activity *atomic.Int64) *Object {
	found.Received = activity
	o := NewObject(ctx, found, found.Size)
	o.version = found.Version
	return o
}

func openObject(ctx context.Context, url string, activity *atomic.Int64) (*Object, error) {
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
	if _, _, _ = wait.Receive(ctx, ended); ctx.Err() != nil {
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

// Expect says which spans are going to be read, so that they can be fetched ahead. Nil takes that back.
func (o *Object) Expect(spans []Span) {
	o.lock.Lock()
	defer o.lock.Unlock()
	slices.SortFunc(spans, func(a, b Span) int { return cmp.Compare(a.Start, b.Start) })
	o.expected = nil
	for _, s := range spans {
		if last := len(o.expected) - 1; last >= 0 && s.Start <= o.expected[last].End+Fetching.Least {
			o.expected[last].End = max(o.expected[last].End, s.End)
		} else {
			o.expected = append(o.expected, s)
		}
	}
}

// read copies what one extent has from an offset on. run is how many bytes in a row the reader has just read.
func (o *Object) read(to []byte, offset, run int64) (int, error) {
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
	return copy(to, e.data[offset-e.Start:]), nil
}

// reach returns the extent of an offset, and asks for what is likely to be read next.
func (o *Object) reach(offset, run int64) (*extent, error) {
	o.lock.Lock()
	defer o.lock.Unlock()
	if o.failure != nil {
		return nil, o.failure
	}
	next, known := slices.BinarySearchFunc(o.expected, offset, func(s Span, offset int64) int {
		return cmp.Compare(max(s.Start, min(offset, s.End-1)), offset)
	})
	switch ahead := min(max(run, Fetching.Least), Fetching.ReadAhead); {
	case known:
		for ahead = Fetching.ReadAhead; ahead > 0 && next < len(o.expected); next++ {
			s := Span{max(offset, o.expected[next].Start), o.expected[next].End}
			o.fetch(s, s.Start+ahead, Fetching.Most)
			ahead -= max(s.End-s.Start, Fetching.Least)
		}
	case o.Size <= Fetching.Most:
		o.fetch(Span{0, o.Size}, o.Size, o.Size)
	case run < Fetching.Least:
		o.fetch(Span{offset, o.Size}, offset+1, ahead)
	default:
		o.fetch(Span{offset, o.Size}, offset+ahead, min(ahead, Fetching.Most))
	}
	at := slices.IndexFunc(o.extents, func(e *extent) bool { return e.Start <= offset && offset < e.End })
	found := o.extents[at]
	o.extents = append(slices.Delete(o.extents, at, at+1), found)
	o.trim(offset)
	return found, nil
}

// fetch asks for what is missing of a span, in requests of up to a size that start before a limit.
func (o *Object) fetch(s Span, limit, size int64) {
	for at := s.Start; at < min(limit, s.End); {
		next := Span{at, min(at+size, s.End)}
		for _, e := range o.extents {
			if e.Start <= at && at < e.End {
				next = Span{e.End, e.End}
				break
			} else if e.Start > at {
				next.End = min(next.End, e.Start)
			}
		}
		at = next.End
		if next.Start < next.End {
			o.request(next)
		}
	}
}

func (o *Object) request(s Span) {
	e := &extent{Span: s, arrived: make(chan struct{}), data: make([]byte, s.End-s.Start)}
	o.extents, o.held = append(o.extents, e), o.held+s.End-s.Start
	go func() {
		defer close(e.arrived)
		_, e.err = o.ReadAt(o.ctx, e.data, s.Start)
	}()
}

// trim forgets the extents that were used longest ago, but not those just ahead, which have yet to be used.
func (o *Object) trim(offset int64) {
	const maxExtents = 256
	for o.held > Fetching.Kept || len(o.extents) > maxExtents {
		at := max(0, slices.IndexFunc(o.extents, func(e *extent) bool { return e.End <= offset || e.Start > offset+Fetching.ReadAhead }))
		o.held -= int64(len(o.extents[at].data))
		o.extents = slices.Delete(o.extents, at, at+1)
	}
}

// objectReader is one demuxer's way through an object. The longer it goes straight on, the more is read ahead.
type objectReader struct {
	object    *Object
	next, run int64
}

func (r *objectReader) Size() int64 { return r.object.Size }

func (r *objectReader) ReadSome(to []byte, offset int64) (int, error) {
	// Short hops pass over the other streams.
	if gap := offset - r.next; max(gap, -gap) > max(Fetching.Least, min(r.run, Fetching.ReadAhead)/2) {
		r.run = 0
	}
	n, err := r.object.read(to, offset, r.run)
	r.next, r.run = offset+int64(n), r.run+int64(n)
	return n, err
}
