package output

import (
	"io"
	"time"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/output/shard"
)

// Job is what a host, such as the runner, gives a sink beyond its settings. Every field is optional,
// and gst-launch gives the zero Job. The functions may be called from several goroutines at once.
type Job struct {
	// Run is shared with the other sinks of the run. Without it, the sink is a run by itself.
	Run *Run
	// Live makes the sink write every frame as part of that live input's output.
	Live *Live
	// DryRun asks for a dry run: the sink checks all that it can, but touches no file and calls nothing in the Job.
	DryRun bool

	// Claim is asked before each file is begun, and an error from it fails the sink. By default, a path
	// may be written once in a Run.
	Claim func(path string, use Use) error
	// Target returns the name under which a claimed path is written.
	Target func(path string) string
	// Wrote is told of each frame that is not live, in order within a sink. The frame is safely stored only
	// once the stream has ended without an error.
	Wrote func(Entry)
	// Stored is told of each file that is whole, under the name that Target gave it. A Spool is no such file.
	Stored Listener
	// Passed counts what goes into stock sinks.
	Passed func(frames, bytes int64)
	// Spooled makes a PooledTar write a Spool in place of shards. It is called at the end if there
	// was any frame, and then owns the file.
	Spooled func(Spool)
	// Failed is told of a failure to write, which wraps its cause, before the sink fails with it.
	Failed func(error)
	// Mark goes into the names of temporary files, so that storage.Sweep can find them after a kill.
	Mark string
	// Scratch is an existing local folder for spools, by default the system's.
	Scratch string
	// Source is the source that the input's samples name.
	Source string
	// Labels are the input's row in a table. PathAndName are the cells of that row which give the input's
	// path and name; sidecars may read them, but a sample's description leaves them out.
	Labels, PathAndName []shard.Label

	// Stdout replaces standard output. Each Write is one whole frame, and any error, even a closed
	// pipe, is a failure to write.
	Stdout io.Writer
	// Receiver, if set, gets the frames in place of Stdout.
	Receiver Receiver
	// LabelsJSON is the labels of the input's row as one object, for the Receiver.
	LabelsJSON []byte
	// JoinStream replaces Run.JoinStream, for a sink in another process than its Run.
	JoinStream func(Stream) error
}

// Use is how a sink means to write a path.
type Use uint8

const (
	// Once is the use of every path, unless update is set.
	Once Use = iota
	// Updated is for a path that one input writes again and again.
	Updated
	// Shared is for an updated path without {name}, which other inputs write too.
	Shared
)

// Entry says where a frame went.
type Entry struct {
	// Sink is the stage's name.
	Sink          string
	Frame         int64
	Time          time.Duration
	Clip          int64
	Clipped       bool
	RequestedTime time.Duration
	Requested     bool
	Width, Height int
	PixelAspect   frame.Ratio
	Geometry      frame.Geometry
	Measures      frame.Measures
	Measured      bool
	Bytes         int64
	// Path is StdoutPath for standard output, and empty for a Spool.
	Path string
	// Row is the index along an array's first axis, or -1.
	Row    int64
	Member string
	// Sample is the index of the frame's sample in its spool or tar.
	Sample int
}

// of completes an entry that a writer has made for a frame.
func (e Entry) of(f Frame, sink string) Entry {
	e.Sink, e.Frame, e.Time, e.Bytes = sink, f.Index, f.Time, int64(len(f.Data))
	e.Clip, e.Clipped, e.RequestedTime, e.Requested = f.Clip, f.Clipped, f.RequestedTime, f.Requested
	e.Width, e.Height, e.PixelAspect, e.Geometry = f.Width, f.Height, f.PixelAspect, f.Mapping.Geometry()
	e.Measures, e.Measured = f.Measures, f.Measured
	return e
}

// Spool is a temporary file with one input's samples, from which the host makes the shards of a PooledTar.
type Spool struct {
	Sink, Location string
	ShardSize      int64
	// File is in the job's Scratch folder. It holds tar members, but no trailer.
	File string
	// Ends has the offset after each sample.
	Ends []int64
}

// Receiver takes the frames for standard output. The sink waits for it, and fails with its error.
type Receiver func(Delivery) error

// Delivery is a frame for a Receiver. Its Data is valid only during the call.
type Delivery struct {
	Identity frame.Identity
	Entry    Entry
	Pipeline string
	// Labels are the job's LabelsJSON.
	Labels []byte
	// Format is as in a Frame. DType and Axes are set only if Data is an array's elements.
	Format, DType string
	Axes          []int
	Data          []byte
}
