package file

import (
	"slices"

	"github.com/framepipe/framepipe/internal/codec/libav"
)

// minRecentFrames serves the samplers that look one frame past the one that they take.
const minRecentFrames = 2

// recentFrames keeps the last frames that were decoded to find them, so that a
// sampler that takes one need not have it decoded again.
type recentFrames struct {
	first  int64
	frames []libav.Frame
	bytes  int
}

// add takes over a frame.
func (r *recentFrames) add(index int64, f libav.Frame) {
	if end := r.first + int64(len(r.frames)); index != end {
		r.forget(end)
		r.first = index
	}
	r.frames, r.bytes = append(r.frames, f), r.bytes+f.Picture.Layout(1, 1).Size
	for r.bytes > budget.recentFrames && len(r.frames) > minRecentFrames {
		r.forget(r.first + 1)
	}
}

// get returns a new reference to a frame.
func (r *recentFrames) get(index int64) (f libav.Frame, found bool) {
	if index < r.first || index >= r.first+int64(len(r.frames)) {
		return f, false
	}
	f = r.frames[index-r.first]
	f.Picture.Retain()
	return f, true
}

// forget releases the frames before an index.
func (r *recentFrames) forget(before int64) {
	count := min(max(before-r.first, 0), int64(len(r.frames)))
	for _, f := range r.frames[:count] {
		r.bytes -= f.Picture.Layout(1, 1).Size
		f.Picture.Release()
	}
	r.first, r.frames = r.first+count, slices.Delete(r.frames, 0, int(count))
}
