// Package records keeps what an output folder knows of its inputs: a line for each in
// inputs*.jsonl, and for each frame in manifest*.jsonl.
//
// A task appends to its own two files, and rewrites any only under the folder's lock.
// It notes what it is about to do before it does it, so that the next run can finish or
// undo what a killed one left.
package records

import (
	"encoding/json"
	"iter"
	"time"
)

// Version is that of every line.
const Version = 1

// Status is how an input ended.
type Status string

// The statuses.
const (
	Done   Status = "done"
	Failed Status = "failed"
	// Pending is about to be redone. It keeps its name, and lists the files still to be removed.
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
	URLHash  string    `json:"key,omitempty"`
	Size     int64     `json:"size"`
	Modified time.Time `json:"mtime,omitzero"`
	Status   Status    `json:"status"`
	Error    string    `json:"error"`
	Warnings []string  `json:"warnings,omitempty"`
	Frames   int64     `json:"frames"`
	Config   string    `json:"config"`
	// JPEG is set for JPEG stills and Motion JPEG, whose Config depends on the back end that decodes them.
	JPEG bool `json:"jpeg,omitempty"`
	// Backends has those that each stage used, by its name.
	Backends map[string][]string `json:"backends,omitempty"`
	Labels   json.RawMessage     `json:"labels,omitempty"`
	// Locations are the pipeline's templates, by which it is known under another name.
	Locations []Text   `json:"locations,omitempty"`
	Files     []Series `json:"files,omitempty"`
	Shards    []Text   `json:"shards,omitempty"`
}

// hasOutput holds also for an input that was done and gave no frame.
func (r *Record) hasOutput() bool {
	return r.Status == Done || r.Status == Failed && (r.Frames > 0 || r.Files != nil)
}

// Frame is a line of manifest*.jsonl, less what its input's Record gives.
type Frame struct {
	Frame  int64   `json:"frame"`
	Time   float64 `json:"time"`
	Clip   *int64  `json:"clip,omitempty"`
	Width  int     `json:"width"`
	Height int     `json:"height"`
	Path   Text    `json:"path"`
	Sink   string  `json:"sink"`
	Row    *int64  `json:"row,omitempty"`
	Member Text    `json:"member,omitempty"`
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
}
