package bench

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/property"
	"github.com/framepipe/framepipe/internal/report"
)

// Report is the result of a measurement, and as JSON what --json prints.
type Report struct {
	Ended   Ending  `json:"ended"`
	Seconds float64 `json:"seconds"`
	Inputs  Inputs  `json:"inputs"`

	// Written counts a frame once for each sink, as a run's summary does.
	Written     int64   `json:"frames_written"`
	WrittenRate float64 `json:"written_per_second"`
	Decoded     int64   `json:"frames_decoded"`
	DecodedRate float64 `json:"decoded_per_second"`
	Dropped     int64   `json:"frames_dropped"`
	// FirstFrame is nil if none has reached a sink.
	FirstFrame *float64 `json:"first_frame_seconds"`

	CPUSeconds   float64 `json:"cpu_seconds"`
	CoresUsed    float64 `json:"cores_used"`
	CoresAllowed float64 `json:"cores_allowed"`
	CoresLeft    float64 `json:"cores_left"`
	PeakBytes    int64   `json:"peak_memory_bytes"`
	Scratch      string  `json:"scratch"`

	// The shares of the stages, Runner and Unsplit add up to 1.
	Stages  []Stage `json:"stages"`
	Runner  Part    `json:"runner"`
	Unsplit Unsplit `json:"unsplit"`
	// Bottleneck is nil if no frame was written.
	Bottleneck *Bottleneck `json:"bottleneck"`

	// paced is set where every input gives frames at a rate of its own.
	paced bool
}

// Inputs counts the inputs by how they ended.
type Inputs struct {
	Done       int `json:"done"`
	Failed     int `json:"failed"`
	Unfinished int `json:"unfinished"`
	Live       int `json:"live"`
}

// Part is some of the run's CPU time.
type Part struct {
	CPUSeconds float64 `json:"cpu_seconds"`
	Share      float64 `json:"share"`
}

// Unsplit is the CPU time of stages' internal threads, where it cannot be attributed to one stage.
type Unsplit struct {
	Part
	Stages []string `json:"stages"`
}

// Stage is one stage's work, over all of its pipeline's inputs.
type Stage struct {
	Pipeline string `json:"pipeline"`
	Name     string `json:"name"`
	Element  string `json:"element"`
	// Backend is gpu, cpu, gpu+cpu, or empty for a stage that has none.
	Backend string `json:"backend"`
	Reason  string `json:"backend_reason"`
	Frames  int64  `json:"frames"`
	Part
	// BusySeconds is wall-clock time, so it includes waiting.
	BusySeconds float64 `json:"busy_seconds"`

	// label is the stage as --set takes it.
	label  string
	config *config.Stage
}

// Failed reports whether an input has failed, or there was nothing to measure.
func (r *Report) Failed() bool { return r.Inputs.Failed > 0 || r.Written == 0 }

func newReport(c *config.Config, seen observation, scratch string) *Report {
	r := &Report{
		Ended: seen.ending, Seconds: seen.end.Sub(seen.start).Seconds(), CPUSeconds: seen.cpu().Seconds(),
		CoresAllowed: seen.coresAllowed, CoresLeft: seen.coresLeft, PeakBytes: seen.peakBytes(), Scratch: scratch,
		Stages: []Stage{}, Unsplit: Unsplit{Stages: []string{}}, paced: true,
	}
	// Only files are played by the worker. Without other inputs, the runner's process does no stage's work.
	runnerTime := seen.runner.CPU
	for i, p := range seen.Pipelines {
		r.addInputs(p)
		r.addStages(p, &c.Pipelines[i], len(seen.Pipelines) > 1, seen.start)
		if p.Live != nil || !c.Pipelines[i].TakesInputs() {
			runnerTime = seen.before.CPU
		}
	}
	r.Written = max(0, r.Written)
	r.WrittenRate, r.DecodedRate, r.CoresUsed = float64(r.Written)/r.Seconds, float64(r.Decoded)/r.Seconds, r.CPUSeconds/r.Seconds
	r.apportion((runnerTime + seen.worker.StartUp).Seconds())
	if r.Written > 0 {
		r.Bottleneck = r.findBottleneck()
	}
	return r
}

func (r *Report) addInputs(p report.Pipeline) {
	r.Inputs.Done, r.Inputs.Failed, r.Inputs.Unfinished = r.Inputs.Done+p.Done, r.Inputs.Failed+p.Failed, r.Inputs.Unfinished+p.Waiting+p.Active
	r.paced = r.paced && p.Done+p.Failed+p.Waiting+p.Active == 0
	for _, live := range p.Live {
		r.Dropped, r.Written, r.paced = r.Dropped+live.Overloaded, r.Written-live.Unwritten, r.paced && live.Paced
		switch {
		case live.State == report.Failed || live.Frames == 0 && live.Problem != "":
			r.Inputs.Failed++
		case live.State == report.Ended:
			r.Inputs.Done++
		default:
			r.Inputs.Live++
		}
	}
}

func (r *Report) addStages(p report.Pipeline, as *config.Pipeline, qualified bool, start time.Time) {
	for stage := range as.All() {
		seen := p.Stages[slices.IndexFunc(p.Stages, func(s report.Stage) bool { return s.Name == stage.Name })]
		added := Stage{
			Pipeline: p.Name, Name: stage.Name, Element: seen.Element, Backend: backends(seen), Reason: seen.LeftGPU, Frames: seen.Frames,
			Part: Part{CPUSeconds: seen.CPU.Seconds()}, BusySeconds: seen.Busy.Seconds(), label: stage.Name, config: stage,
		}
		if qualified {
			added.label = p.Name + "/" + stage.Name
		}
		r.Stages = append(r.Stages, added)
		if stage.ReadsInputs() {
			r.Decoded += cmp.Or(seen.Packets, seen.Frames) // A very large still image has no packets.
		}
		if !stage.IsSink() || seen.FirstFrame.IsZero() {
			continue
		}
		r.Written += seen.Frames
		if after := seen.FirstFrame.Sub(start).Seconds(); r.FirstFrame == nil || after < *r.FirstFrame {
			r.FirstFrame = &after
		}
	}
}

func backends(s report.Stage) string {
	var used []string
	if s.OnGPU {
		used = append(used, "gpu")
	}
	if s.OnCPU {
		used = append(used, "cpu")
	}
	return strings.Join(used, "+")
}

// apportion shares out the run's CPU time. No meter sees the threads that a codec starts, so
// what the meters and the runner leave over belongs to the stages that have such threads.
func (r *Report) apportion(runnerSeconds float64) {
	measured := runnerSeconds
	var owners []*Stage
	parts := []*Part{&r.Runner, &r.Unsplit.Part}
	for i := range r.Stages {
		measured += r.Stages[i].CPUSeconds
		parts = append(parts, &r.Stages[i].Part)
		if r.Stages[i].mayKeepThreads() {
			owners = append(owners, &r.Stages[i])
		}
	}
	rest := max(0, r.CPUSeconds-measured)
	r.Runner.CPUSeconds = runnerSeconds
	switch len(owners) {
	case 0:
		r.Runner.CPUSeconds += rest
	case 1:
		owners[0].CPUSeconds += rest
	default:
		r.Unsplit.CPUSeconds = rest
		for _, owner := range owners {
			r.Unsplit.Stages = append(r.Unsplit.Stages, owner.label)
		}
	}
	for _, part := range parts {
		part.Share = part.CPUSeconds / (measured + rest)
	}
}

// mayKeepThreads reports whether a stage may start threads of its own. For a stock element it goes by
// a threads property, or else by the category.
func (s *Stage) mayKeepThreads() bool {
	e := s.config.Element
	if !e.Stock {
		return s.config.ReadsInputs()
	}
	if i := slices.IndexFunc(e.Properties, func(p property.Spec) bool { return strings.HasSuffix(p.Name, "threads") }); i >= 0 {
		return s.config.Value(e.Properties[i].Name) != "1"
	}
	kinds := strings.Split(e.Category, "/")
	has := func(kind string) bool { return slices.Contains(kinds, kind) }
	return has("Bin") || has("Video") && (has("Encoder") || has("Decoder"))
}
