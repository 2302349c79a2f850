// Package records defines and reads what an output folder stores about its inputs: a line for each
// input in inputs*.jsonl, and a line for each frame in manifest*.jsonl.
//
// The packages below it keep those files true. Package plan decides what a run may skip, overwrite and
// remove, index holds the records in memory, journal makes changes that survive a kill, and store
// puts the three together for a batch.
package records

import (
	"encoding/json"
	"hash/maphash"
	"time"

	"github.com/framepipe/framepipe/internal/inputs"
)

// Version is the format version of every line, journal and undo log.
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

// Key identifies an input. Names are unique within a pipeline.
type Key struct {
	Pipeline Text `json:"pipeline"`
	Name     Text `json:"name"`
}

// Record is a line of inputs*.jsonl. Nothing in it depends on when the input was processed,
// or on the other inputs of the run. Paths are in the form that Relative returns.
type Record struct {
	Version int `json:"version"`
	Key
	Source Text `json:"source"`
	// URLHash tells apart URLs that differ only in the secrets that Source hides.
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
	// Backends lists the back ends that each stage used, by stage name.
	Backends map[string][]string `json:"backends,omitempty"`
	Labels   json.RawMessage     `json:"labels,omitempty"`
	// Locations are the pipeline's output templates, which identify it after a rename.
	Locations []Text   `json:"locations,omitempty"`
	Files     []Series `json:"files,omitempty"`
	Shards    []Text   `json:"shards,omitempty"`
	// Sizes has the sizes of its arrays and shards, which show whether they were truncated.
	Sizes []SizedFile `json:"sizes,omitempty"`
}

// SizedFile is a file with its size in bytes.
type SizedFile struct {
	Path Text  `json:"path"`
	Size int64 `json:"size"`
	// Samples counts all that a shard holds, those of other inputs too.
	Samples int `json:"samples,omitempty"`
}

// HasFiles reports whether the record lists any file or shard.
func (r *Record) HasFiles() bool { return len(r.Files)+len(r.Shards) > 0 }

// HasOutput is like HasFiles, but is also true for an input that finished without any file.
func (r *Record) HasOutput() bool {
	return r.Status == Done || r.Status == Failed && r.Frames > 0 || r.HasFiles()
}

// LineHash tells apart the lines of one input. It is valid only within this process.
func LineHash(line []byte) uint64 { return maphash.Bytes(lineSeed, line) }

var lineSeed = maphash.MakeSeed()
