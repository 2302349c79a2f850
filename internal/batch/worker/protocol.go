// Package worker plays files in a separate process, so that a crash, a hang or a
// poisoned GPU context costs one input and not the run.
//
// A Pool in the runner's process sends jobs over a socket to the worker's Main. The worker
// writes frames, arrays and spools. The records, the shards and standard output stay with the runner.
package worker

import (
	"time"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/gst/element"
	"github.com/framepipe/framepipe/internal/gst/pipeline"
	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/output/shard"
	"github.com/framepipe/framepipe/internal/records"
)

// Job is one file and the stages that it goes through.
type Job struct {
	// Probe, if set, has the file described and not played. The other fields are then empty.
	Probe *ProbeJob

	Pipeline string
	// Stages come from config.Portable, and have the input's values set.
	Stages []config.Stage
	// DryRun plays only the first two frames, and writes nothing.
	DryRun bool
	// IsFile is set for a URL that was tried as a camera and turned out to be a file.
	IsFile bool
	// Meters, if set, has the number of each stage's meter, by stage name.
	Meters map[string]int

	Key records.Key
	// Source, Labels, PathAndName, Scratch and Mark go into the output.Job.
	Source              string
	Labels, PathAndName []shard.Label
	Scratch, Mark       string
	// Output is the folder that recorded paths are relative to.
	Output string
	// Replaces has every local file staged under a hidden name, because it replaces earlier output.
	Replaces bool
	// Announces is set if the Handler may come to be Listening.
	Announces bool
	// Delivers sends the frames for standard output to the pool's Receiver, with LabelsJSON.
	Delivers   bool
	LabelsJSON []byte
}

// ProbeJob is a file with those of the probe.Options that can be sent.
type ProbeJob struct {
	Location    string
	Request     backend.Request
	Decode      bool
	Threads     int
	Certificate string
}

// Result is how a job ended. Paths are in the form that records.Relative returns.
type Result struct {
	// Error is empty if the job succeeded. Culprit is the stage at fault, if that is known.
	Error, Culprit string
	// Unwritable is set for a write error that the next input would meet too.
	Unwritable bool
	Spools     []output.Spool
	Files      []records.Series
	// Staged is set if any of the Files may wait under the name that storage.Staged gives.
	Staged bool
	// InPlace counts, for each sink of a job that Announces, its first frames whose files were whole under their own names.
	InPlace map[string]int
	// StockFrames and StockBytes went into stock sinks.
	StockFrames, StockBytes int64
	// Unfinished are the paths that a failed job began. They are not among its Files.
	Unfinished map[string]bool
	Uses       []Use
	Decodings  []element.Decoding
	Warnings   []string
	// Probed is a probe.Report as JSON, since gob would drop its empty lists and its pointers to zero.
	Probed []byte
	// Dropped counts the frames that frameselect left out, by cause.
	Dropped map[string]int64
}

// Use is a back end that a stage ran on.
type Use struct {
	Stage string
	backend.Use
}

// Progress is how far a job has come.
type Progress struct {
	Share         float64
	Frames, Bytes int64
	// Activity keeps changing unless the job hangs.
	Activity int64
	// LeftGPU is set once the source decodes on the CPU.
	LeftGPU bool
}

// request goes to the worker. One of the fields after ID is set, or Job and Listening.
type request struct {
	ID  int64
	Job *Job
	// Cancel stops a job, and Release gives up the paths that an ended job has claimed.
	Cancel, Release bool
	// Listening asks a job to report the frames that it stores from here on.
	Listening bool
	Answer    *answer
	// Picture asks for the latest frame of some meters, and CountGPUs for the number of GPUs that can decode.
	Picture   []int
	CountGPUs bool
	// Heartbeat asks for one at once.
	Heartbeat bool
}

// answer has no Refusal if the job may go on. Exists means that a file is at a claimed path.
type answer struct {
	Refusal string
	Exists  bool
}

// report comes from the worker.
type report struct {
	ID     int64
	Result *Result
	// Entries are sent ahead of the result, and the last with it, so that the worker's memory does not grow with a long video.
	Entries []output.Entry
	// Stored are frames whose file has just become whole under its own name.
	Stored []output.Stored

	// These three are questions, and the job waits for the answer. Claim asks whether a path may be written for a Use.
	Claim string
	Use   output.Use
	// Frame asks for so many bytes of the shared memory to be written to standard output, or to be the Data of Delivery.
	Frame    int
	Delivery *output.Delivery
	// Stream asks whether an input's raw frames may follow those already on standard output.
	Stream *output.Stream

	// Picture and GPUs are replies.
	Picture []byte
	GPUs    int
	// Heartbeat may come with any report, or alone. Fatal has no ID, and is why the worker is about to exit.
	Heartbeat *heartbeat
	Fatal     string
}

type heartbeat struct {
	Jobs   map[int64]Progress
	Meters map[int]pipeline.Reading
	// Cost is zero unless there are meters.
	Cost Cost
}

const (
	heartbeatInterval = 250 * time.Millisecond
	entriesPerChunk   = 128
)
