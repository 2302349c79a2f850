// Package records keeps what an output folder knows of its inputs: a line for each in
// inputs*.jsonl, and for each frame in manifest*.jsonl.
//
// It is the one place that decides what a run may skip, write over and remove: see plan.go.
// New output is appended to the task's own two files. Earlier output is replaced by staging
// its successor under hidden names, and then making the moves and removals of a journal, which
// the next run finishes if this one is killed.
package records

import (
	"encoding/json"
	"iter"
	"time"

	"github.com/framepipe/framepipe/internal/inputs"
)

// Version is that of every line.
const Version = 1

// Status is how an input ended.
type Status string

// The statuses.
const (
	Done   Status = "done"
	Failed Status = "failed"
	// Pending has lost a part of its output, and lists the rest.
	Pending Status = "pending"
)

// Key tells an input. Names are unique within a pipeline.
type Key struct {
	Pipeline Text `json:"pipeline"`
	Name     Text `json:"name"`
}

// Record is a line of inputs*.jsonl. Nothing in it depends on when or in what company
// the input was done. Paths are as Relative gives them.
type Record struct {
	Version int `json:"version"`
	Key
	Source Text `json:"source"`
	// URLHash tells URLs that differ only in what Source hides.
	URLHash  string         `json:"key,omitempty"`
	Size     int64          `json:"size"`
	Modified time.Time      `json:"mtime,omitzero"`
	Content  inputs.Content `json:"content,omitempty"`
	Status   Status         `json:"status"`
	Error    string         `json:"error"`
	Warnings []string       `json:"warnings,omitempty"`
	Frames   int64          `json:"frames"`
	Config   string         `json:"config"`
	// JPEG is set for JPEG stills and Motion JPEG, whose Config depends on the back end that decodes them.
	JPEG bool `json:"jpeg,omitempty"`
	// Backends has those that each stage used, by its name.
	Backends map[string][]string `json:"backends,omitempty"`
	Labels   json.RawMessage     `json:"labels,omitempty"`
	// Locations are the pipeline's templates, by which it is known under another name.
	Locations []Text   `json:"locations,omitempty"`
	Files     []Series `json:"files,omitempty"`
	Shards    []Text   `json:"shards,omitempty"`
	// Sizes are those of its arrays and shards.
	Sizes []SizedFile `json:"sizes,omitempty"`
}

// SizedFile is a file with its size in bytes.
type SizedFile struct {
	Path Text  `json:"path"`
	Size int64 `json:"size"`
}

func (r *Record) hasFiles() bool { return len(r.Files)+len(r.Shards) > 0 }

// hasOutput holds also for an input that was done and gave no frame.
func (r *Record) hasOutput() bool {
	return r.Status == Done || r.Status == Failed && r.Frames > 0 || r.hasFiles()
}

// Frame is a line of manifest*.jsonl, less what its input's Record gives.
type Frame struct {
	Frame         int64    `json:"frame"`
	Time          float64  `json:"time"`
	RequestedTime *float64 `json:"requested_time,omitempty"`
	Clip          *int64   `json:"clip,omitempty"`
	Width         int      `json:"width"`
	Height        int      `json:"height"`
	PixelAspect   string   `json:"pixel_aspect,omitempty"`
	Path          Text     `json:"path"`
	Sink          string   `json:"sink"`
	Row           *int64   `json:"row,omitempty"`
	Member        Text     `json:"member,omitempty"`
}

// manifestStart is what each of an input's lines begins with. Its Frame and then its labels follow.
type manifestStart struct {
	Version int `json:"version"`
	Key
	Source Text `json:"source"`
}

// Outcome is all that is recorded of an input.
type Outcome struct {
	Record
	// Manifest is nil if there are no lines for it.
	Manifest iter.Seq[Frame]
	// Attempt has claimed its paths. It is nil for an input that could not be begun.
	Attempt *Attempt
	// Staged says that its files wait under the names that storage.Staged gives for the attempt's mark.
	Staged bool
}
