package index

import (
	"slices"

	"github.com/framepipe/framepipe/internal/codec/libav"
)

// minRecentFrames serves the samplers that look one frame past the one that they take.
const minRecentFrames = 2

// RecentFrames keeps the last frames that were decoded to find them, so that a
// sampler that takes one need not have it decoded again.
type RecentFrames struct {
	first  int64
	frames []libav.Frame
	bytes  int
}

// add takes ownership of a frame.
func (r *RecentFrames) add(index int64, f libav.Frame) {
	if end := r.first + int64(len(r.frames)); index != end {
		r.Forget(end)
		r.first = index
	}
	r.frames, r.bytes = append(r.frames, f), r.bytes+f.Picture.Layout(1, 1).Size
	for r.bytes > Budget.RecentFrames && len(r.frames) > minRecentFrames {
		r.Forget(r.first + 1)
	}
}

// Get returns a new reference to a frame.
func (r *RecentFrames) Get(index int64) (f libav.Frame, found bool) {
	if index < r.first || index >= r.first+int64(len(r.frames)) {
		return f, false
	}
	f = r.frames[index-r.first]
	f.Picture.Retain()
	return f, true
}

// Forget releases the frames before an index.
func (r *RecentFrames) Forget(before int64) {
	count := min(max(before-r.first, 0), int64(len(r.frames)))
	for _, f := range r.frames[:count] {
		r.bytes -= f.Picture.Layout(1, 1).Size
		f.Picture.Release()
	}
	r.first, r.frames = r.first+count, slices.Delete(r.frames, 0, int(count))
}
