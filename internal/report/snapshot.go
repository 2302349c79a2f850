// Package report tells people what a run is doing: the log, the progress bar and the closing
// summary. The runner describes its state as a Snapshot, from which the summary and the live
// view (package web) are both made.
package report

import (
	"time"

	"github.com/framepipe/framepipe/internal/frame"
)

// Provider is a run that can be watched. Its methods may be called at any time, from any goroutine.
type Provider interface {
	Snapshot() Snapshot
	// Picture returns a latest frame as a JPEG, or nil if there is none.
	Picture(PictureRequest) []byte
}

// PictureRequest says whose latest frame is wanted.
type PictureRequest struct {
	Pipeline string
	// Input is a live input, or zero for the pipeline's other inputs.
	Input frame.Input
	// Width, unless it is 0, is what a wider picture is scaled down to.
	Width int
	// SkipStalled passes over the branches that have fallen behind the others.
	SkipStalled bool
}

// Snapshot is the state of a run at one time. It holds no secrets.
type Snapshot struct {
	// Config is the config's path.
	Config string
	// Output is the folder that the frames are written under, if there is one.
	Output  string
	Started time.Time
	// LastReload is nil until there has been one.
	LastReload                     *Reload
	ReloadsApplied, ReloadsRefused int64
	Pipelines                      []Pipeline
	Totals                         Totals
	// StockRuns has the state of each run of a stock source that is not live.
	StockRuns []State
	// Packets counts the decoded packets. Unplanned counts the inputs that had to be decoded from their start, by reason.
	Packets   int64
	Unplanned map[string]int
	// Dropped counts the frames that frameselect has left out, by cause.
	Dropped map[string]int64
}

// Totals count the files of all pipelines, including pipelines that an edit has removed.
type Totals struct {
	Done, Skipped, Failed, Unfinished int
	// Warned counts the done and the skipped files that have warnings.
	Warned int
	// Share is the fraction of the work that is finished, by file size.
	Share float64
	// Frames and Bytes count what was written for any input, live ones included.
	Frames, Bytes int64
	// Unlisted counts the recorded inputs that are no longer listed. Pruned counts those
	// whose output was removed for that reason, and PrunedFiles their files.
	Unlisted, Pruned, PrunedFiles int
	// Replaced and Removed count files of earlier output. They are set only when the run has ended.
	Replaced, Removed int
}

// Reload is the outcome of one edit.
type Reload struct {
	Time    time.Time `json:"time"`
	Applied bool      `json:"applied"`
	// Lines say what changed, or why the edit was refused.
	Lines []string `json:"lines"`
}

// Pipeline is one of the config's pipelines, over all of its inputs.
type Pipeline struct {
	Name string
	// Stages come after the stages that feed them.
	Stages []Stage
	Live   []LiveInput
	// These count the inputs that are not live.
	Waiting, Active, Done, Failed int
	// LastPicture is when the latest picture of those inputs came, or zero.
	LastPicture time.Time
	// Ignored counts the files that the search left out for their extension, such as IgnoredExample.
	Ignored        int
	IgnoredExample string
	// StdoutVersions counts the versions of the config that have written files' frames to standard output.
	StdoutVersions int
}

// Stage is one element. Its counters run on across reloads while it keeps its name.
type Stage struct {
	// Name is unique within the pipeline.
	Name, Element string
	// Links has one for each stage that feeds it.
	Links []Link
	// Properties are those that the config sets.
	Properties []Property
	// Backend is "gpu" or "cpu", or empty for a stage that has none or has done no
	// work yet. Reason is why it is not the GPU.
	Backend, Reason string
	// Frames is how many buffers have reached it, or left a source, and Busy the time
	// spent on them, summed over threads.
	Frames int64
	Busy   time.Duration
	// CPU is the processor time of the streaming threads while they were in the stage.
	// It leaves out the stage's private threads, such as a decoder's.
	CPU time.Duration
	// Packets is how many a source has decoded, and FirstFrame is zero until there has been one.
	Packets    int64
	FirstFrame time.Time
	// OnGPU and OnCPU say where it has worked, on any input, and LeftGPU why it last fell back.
	OnGPU, OnCPU bool
	LeftGPU      string
	// Uses counts its inputs by back end and reason.
	Uses []BackendUse
}

// Link is the way from one stage into another.
type Link struct {
	From string
	// Formats are those that were negotiated on it, the most common first.
	Formats []FormatUse
}

// FormatUse is a format, and the live inputs that have it on a link. It has none if only the latest file does.
type FormatUse struct {
	Format
	Inputs []string
}

// Format is the gist of a link's caps. What they do not say is zero.
type Format struct {
	MediaType string `json:"media_type"`
	Format    string `json:"format"`
	DType     string `json:"dtype"`
	Width     int    `json:"width"`
	Height    int    `json:"height"`
}

// BackendUse is how many inputs a stage has done on one back end, for one reason.
type BackendUse struct {
	Backend, Reason string
	Inputs          int
}

// Property is a name and a value.
type Property struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// LiveInput is a camera, a file that is played as one, or a live stock source.
type LiveInput struct {
	// Name is unique within the pipeline. Source is empty for a stock source.
	Name, Source string
	State        State
	// Paced is set where it gives frames at a rate of its own, however fast they are taken.
	Paced bool
	// Problem is why it is not Running, or why frames are not being written.
	Problem string
	// Connects counts the connections that were made, and Frames the frames they gave.
	Connects, Frames int64
	// Overloaded and Unwritten count the frames that were dropped, because the stages
	// were too slow or because they could not be written.
	Overloaded, Unwritten int64
	// Branch counts the frames that a failed or blocked branch dropped while the others got them.
	Branch int64
	// LastFrame is when the source last gave a frame, and LastPicture when one that can be shown last
	// came through the stages. Each is zero until then.
	LastFrame, LastPicture time.Time
}

// ID tells the input from any other that has had its name.
func (in LiveInput) ID() frame.Input { return frame.Input{Source: in.Source, Name: in.Name} }

// State is what a live input or a stock source is doing.
type State string

// The states.
const (
	// Connecting is before the first frame, and after a connection or a stage has failed.
	Connecting State = "connecting"
	Running    State = "running"
	Ended      State = "ended"
	// Failed is final until the config is edited.
	Failed State = "failed"
)
