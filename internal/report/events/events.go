// Package events tells other programs what a run does, as lines of JSON: each frame that is stored,
// what becomes of each input, each outage and each reload.
//
// A Stream passes the lines to its readers. A regular file is written at once, and so loses nothing. Any
// other reader has a bounded queue, so that it cannot hold the run, and is told how many events it has missed.
package events

import (
	"time"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/records"
	"github.com/framepipe/framepipe/internal/report"
)

// header starts every event.
type header struct {
	Event string `json:"event"`
	At    string `json:"at"`
}

func newHeader(event string) header {
	return header{event, time.Now().UTC().Format(report.TimeLayout)}
}

// subject is the input that an event is about.
type subject struct {
	Pipeline string       `json:"pipeline"`
	Name     records.Text `json:"name"`
}

// frameEvent has the fields of the frame's line in a manifest.
type frameEvent struct {
	header
	subject
	records.Frame
	Captured time.Time `json:"captured,omitzero"`
}

type inputEvent struct {
	header
	subject
	Source records.Text `json:"source,omitempty"`
	State  InputState   `json:"state"`
	Cause  string       `json:"cause,omitempty"`
}

type outageEvent struct {
	header
	subject
	// State is "started" or "ended".
	State string `json:"state"`
	Cause string `json:"cause,omitempty"`
	// Seconds is the length of an outage that has ended, if its start was seen.
	Seconds float64 `json:"seconds,omitempty"`
}

type reloadEvent struct {
	header
	// File is the config or the table whose edit was applied.
	File    records.Text `json:"file,omitempty"`
	Applied bool         `json:"applied"`
	Lines   []string     `json:"lines"`
}

// missedEvent stands where a reader's events were left out.
type missedEvent struct {
	header
	Count int64 `json:"count"`
}

// InputState is what has become of an input.
type InputState string

// The states.
const (
	Started InputState = "started"
	Done    InputState = "done"
	Skipped InputState = "skipped"
	Failed  InputState = "failed"
	// Stopped is an input that was cut short, by an edit or by the end of the run.
	Stopped InputState = "stopped"
)

// Frames announces frames whose file is whole and under its final name. It is an output.Listener.
func (s *Stream) Frames(frames []output.Stored) {
	for i := 0; i < len(frames) && s.HasReaders(); i++ {
		f := &frames[i]
		s.publish(encode(frameEvent{newHeader("frame"), subject{f.Pipeline, records.Text(f.Name)}, records.NewFrame(f.Entry), f.Captured.UTC()}))
	}
}

// Input announces an input's state. It hides any secret in the cause.
func (s *Stream) Input(pipeline string, in frame.Input, state InputState, cause string) {
	if s.HasReaders() {
		s.publish(encode(inputEvent{newHeader("input"), subject{pipeline, records.Text(in.Name)}, records.Text(in.Source), state, report.Cause(in, cause)}))
	}
}

// Reload announces the outcome of an edit.
func (s *Stream) Reload(file string, outcome *report.Reload) {
	if s.HasReaders() {
		s.publish(encode(reloadEvent{newHeader("reload"), records.Text(file), outcome.Applied, outcome.Lines}))
	}
}
