package output

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
)

// Run is what the sinks of one run share. The zero value is ready for use.
type Run struct {
	// Frames and Bytes count what has been written.
	Frames, Bytes atomic.Int64

	written PathSet
	// streams holds the first Stream of each pipeline and sink.
	streams sync.Map
}

// Add counts what a sink has written.
func (r *Run) Add(frames, bytes int64) {
	r.Frames.Add(frames)
	r.Bytes.Add(bytes)
}

// Claim refuses a path that is meant to be written once, and has been claimed before.
func (r *Run) Claim(path string, use Use) error {
	if use == Once && !r.written.Add(path) {
		return WrittenTwice(path)
	}
	return nil
}

// WrittenTwice is the error for a path that the run has written already.
func WrittenTwice(path string) error {
	remedy := "put {name} and {frame} in the location, or {clip} and {n} where frames repeat, or set update to keep only the latest"
	switch strings.ToLower(filepath.Ext(path)) {
	case ".npy":
		remedy = "put {name} in the location, and give each framesink a location of its own"
	case ".tar":
		remedy = "put {name} or {shard} in the location, and give each framesink a location of its own"
	}
	return fmt.Errorf("%s would be written twice in one run; %s", path, remedy)
}

// Stream describes an input's raw frames on standard output.
type Stream struct {
	Pipeline, Sink string
	// Input is the input's name, and Shape its frames' size and format.
	Input, Shape string
}

// JoinStream refuses an input whose frames differ in shape from those that its sink has
// written for another. A reader of raw frames could not tell where they change.
func (r *Run) JoinStream(next Stream) error {
	stored, _ := r.streams.LoadOrStore([2]string{next.Pipeline, next.Sink}, next)
	if first := stored.(Stream); first.Shape != next.Shape {
		return fmt.Errorf("its frames are %s, but standard output has those of %s, which are %s; set colorconv's width and height, or run the inputs apart",
			next.Shape, first.Input, first.Shape)
	}
	return nil
}
