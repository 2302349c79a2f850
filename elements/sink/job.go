package sink

import (
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-gst/go-gst/gst"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/output/shard"
	"github.com/framepipe/framepipe/internal/property"
)

// Run is what the sinks of one run share. The zero value is ready for use.
type Run struct {
	Frames, Bytes atomic.Int64
	// Stdout and Receiver are as a Job's, for sinks that have none.
	Stdout   io.Writer
	Receiver Receiver

	claims output.Claims
	// streams holds the first Stream of each pipeline and sink.
	streams sync.Map
}

// Join makes a framesink part of a run; by itself, each start is a run.
func (r *Run) Join(element *gst.Element) { Class.Update(element, func(s *settings) { s.run = r }) }

func (r *Run) add(frames, bytes int64) {
	r.Frames.Add(frames)
	r.Bytes.Add(bytes)
}

func (r *Run) claim(path string, use output.Use) error {
	if use == output.Once && !r.claims.Claim(path) {
		return output.WrittenTwice(path)
	}
	return nil
}

// Job is what the runner gives the framesinks of one input that is not live. Its functions
// may be called from several goroutines at once, and any may be nil. A rehearsal calls none.
type Job struct {
	// Claim is asked before any file is begun, in place of the run's claims. Its error is the sink's.
	Claim func(path string, use output.Use) error
	// Target gives the name under which a claimed file is written.
	Target func(path string) string
	// Wrote hears of each frame, in order within a sink. The frame is safe only once
	// the stream has ended without an error.
	Wrote func(Entry)
	// Spooled is called at the end of a pooled tar that got any frame, and takes the file over.
	Spooled func(Spool)
	// Failed hears of a failure to write, which wraps its cause, before the sink fails with it.
	Failed func(error)
	// Mark goes to storage.Create. Scratch is an existing local folder for spools.
	Mark, Scratch string
	// Source is what the input's samples say that they are from.
	Source string
	// Labels are the input's row in a table, but for PathAndName, which only sidecars read.
	Labels, PathAndName []shard.Label
	// Stdout takes the place of standard output. One Write is one whole frame, and any
	// error, a closed pipe too, is a failure to write.
	Stdout io.Writer
	// JoinStream takes the place of the run's.
	JoinStream func(Stream) error
	// Receiver goes before Stdout.
	Receiver Receiver
}

// Join gives a framesink the job.
func (j *Job) Join(element *gst.Element) { Class.Update(element, func(s *settings) { s.job = j }) }

// Entry says where a frame went.
type Entry struct {
	// Sink is the element's name.
	Sink          string
	Frame         int64
	Time          time.Duration
	Clip          int64
	Clipped       bool
	RequestedTime time.Duration
	Requested     bool
	Width, Height int
	PixelAspect   frame.Ratio
	Bytes         int64
	// Path is as it was written, "-" for standard output, and empty for a pooled tar.
	Path string
	// Row is the index along an array's first axis, or -1.
	Row    int64
	Member string
	// Sample counts the samples of the frame's spool or tar, from 0.
	Sample int
}

// Spool is one input's part of a pooled tar.
type Spool struct {
	Sink, Location string
	ShardSize      int64
	// File, in the job's Scratch, holds the samples as tar members, with no trailer.
	File string
	// Ends has the offset after each sample.
	Ends []int64
}

// Kind is what a framesink writes.
type Kind = output.Kind

// The kinds.
const (
	Files     = output.KindFiles
	Array     = output.KindArray
	OwnTar    = output.KindOwnTar
	PooledTar = output.KindPooledTar
	Stdout    = output.KindStdout
)

// KindOf tells what a stage writes.
func KindOf(values []property.Value) Kind { return table.Apply(values).kind() }

// Columns returns the columns that a stage's sidecars read.
func Columns(values []property.Value) (columns []string) {
	sidecars, _ := shard.ParseSidecars(table.Apply(values).sidecars)
	for _, sidecar := range sidecars {
		columns = append(columns, sidecar.Column)
	}
	return columns
}
