// Package worker plays files in a process of their own, so that a crash, a hang or a
// poisoned GPU context costs one input and not the run.
//
// A Pool in the runner's process sends jobs over a socket to Serve in the other. The worker
// writes frames, arrays and spools; the records and the shards stay with the runner.
package worker

import (
	"encoding/gob"
	"io"
	"iter"
	"sync"
	"time"

	"github.com/framepipe/framepipe/elements/sink"
	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/gstx"
	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/output/shard"
	"github.com/framepipe/framepipe/internal/records"
)

// Job is one file and the stages that it goes through.
type Job struct {
	Pipeline string
	// Stages have the source's values in them, and only as much of their elements as building needs.
	Stages []config.Stage
	// Rehearsal writes nothing.
	Rehearsal bool
	// IsFile is set for a URL that was tried as a camera's, and is not one.
	IsFile bool
	// Meters, if set, has the number of each stage's meter, by the stage's name.
	Meters map[string]int

	Key records.Key
	// Source, Labels and PathAndName are those of a sink.Job.
	Source              string
	Labels, PathAndName []shard.Label
	// Output is the folder that recorded paths start from.
	Output string
	// Scratch is the folder for the spools and the trail. Mark is in their names, and in those of the drafts.
	Scratch, Mark string
	// Stage has every file on a disk written under a hidden name, as it is to replace earlier output.
	Stage bool
}

// Result is how a job ended. Paths are as records.Relative gives them.
type Result struct {
	// Error is empty if it is done. Culprit is the stage at fault, if that is known.
	Error, Culprit string
	// Unwritable is set where the error is one that the next input would meet too.
	Unwritable bool
	// Batches hold the Entries.
	Batches [][]sink.Entry
	Spools  []sink.Spool
	Files   []records.Series
	// Staged is set where any of the Files may wait under the name that storage.Staged gives.
	Staged bool
	// Unfinished are the paths that a failed job began, and that are not among its Files.
	Unfinished map[string]bool
	Uses       []Use
	Decodings  []gstx.Decoding
	Warnings   []string
}

// Entries returns where each frame went, in order within a sink.
func (r *Result) Entries() iter.Seq[*sink.Entry] {
	return func(yield func(*sink.Entry) bool) {
		for _, batch := range r.Batches {
			for i := range batch {
				if !yield(&batch[i]) {
					return
				}
			}
		}
	}
}

// Use is a back end that a stage did work on.
type Use struct {
	Stage string
	backend.Use
}

// Progress is how far a job has come.
type Progress struct {
	Share         float64
	Frames, Bytes int64
	// Activity moves for as long as the job does.
	Activity int64
	// LeftGPU is set once the source decodes on the CPU.
	LeftGPU bool
}

// Reading is what a meter has counted.
type Reading = gstx.Reading

// request goes to the worker. One of the fields after ID is set.
type request struct {
	ID  int64
	Job *Job
	// Cancel stops a job, and Release gives up the paths of one that has ended.
	Cancel, Release bool
	Answer          *answer
	// Picture asks for the latest frame of some meters, and CountGPUs for the GPUs that can decode.
	Picture   []int
	CountGPUs bool
	// Pulse asks for one now. An empty reply follows it.
	Pulse bool
}

// answer has no Refusal if the job may go on. Exists says that there is a file at a claimed path.
type answer struct {
	Refusal string
	Exists  bool
}

// report comes from the worker.
type report struct {
	ID     int64
	Result *Result
	// Entries go ahead of the result, so that the worker does not grow with a long video.
	Entries []sink.Entry
	// Claim asks whether a path may be written for a Use, and Frame that so many bytes go to standard output.
	Claim string
	Use   output.Use
	Frame int
	// Stream asks whether an input's raw frames may follow those on standard output.
	Stream *sink.Stream
	// Picture and GPUs are replies.
	Picture []byte
	GPUs    int

	// Pulse has no ID.
	Pulse *pulse
	// Fatal is why the worker is about to exit.
	Fatal string
}

type pulse struct {
	Jobs   map[int64]Progress
	Meters map[int]Reading
	// Cost is zero unless there are meters.
	Cost Cost
}

const (
	pulseEvery    = 250 * time.Millisecond
	entriesAtOnce = 128
)

// sender writes messages from any goroutine. The reading side notices a broken connection.
type sender[M request | report] struct {
	mu      sync.Mutex
	encoder *gob.Encoder
}

func newSender[M request | report](to io.Writer) *sender[M] {
	return &sender[M]{encoder: gob.NewEncoder(to)}
}

func (s *sender[M]) send(message M) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = s.encoder.Encode(message)
}

// Portable returns stages without the descriptions of their elements.
func Portable(stages []config.Stage) []config.Stage {
	light := make([]config.Stage, len(stages))
	for i, stage := range stages {
		element := stage.Element
		element.Summary, element.Properties, element.Unsettable = "", nil, nil
		light[i] = config.Stage{Name: stage.Name, Element: element, Values: stage.Values, Place: stage.Place}
		for _, branch := range stage.Branches {
			light[i].Branches = append(light[i].Branches, Portable(branch))
		}
	}
	return light
}
