// Package stats gathers what the stages of a run measure and report, over all inputs and across edits.
package stats

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/gst/element"
	"github.com/framepipe/framepipe/internal/gst/pipeline"
	"github.com/framepipe/framepipe/internal/play"
	"github.com/framepipe/framepipe/internal/report"
)

// Run holds the statistics of one run. It is safe for concurrent use.
type Run struct {
	log     *report.Log
	measure bool

	// mu also guards the back ends of every stage.
	mu        sync.Mutex
	meters    int
	packets   int64
	unplanned map[string]int
}

// New returns empty statistics. The log gets the elements' warnings. With measure, each stage has a meter of its frames and time.
func New(log *report.Log, measure bool) *Run {
	return &Run{log: log, measure: measure, unplanned: map[string]int{}}
}

// Decoding returns the number of packets decoded, and counts the inputs that were decoded from their start by reason.
func (r *Run) Decoding() (packets int64, unplanned map[string]int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.packets, maps.Clone(r.unplanned)
}

// Pipeline holds the statistics of one generation of a pipeline. It shares a stage's with the generations that have the same stage.
type Pipeline struct {
	run    *Run
	config *config.Pipeline
	stages map[string]*stage
}

type stage struct {
	factory string
	// meter is nil unless stages are measured. The worker keeps a meter of its own for the files, under meterID.
	meter   *pipeline.Meter
	meterID int

	// latest is the last back end that did work, and inputs counts the inputs of each.
	latest backend.Use
	inputs map[backend.Use]int
	// counted keeps a live input from being counted again after each edit.
	counted map[liveUse]bool
}

type liveUse struct {
	input string
	backend.Use
}

// Pipeline returns the statistics for a new generation. They carry on from those of the previous one, which may be nil.
func (r *Run) Pipeline(p *config.Pipeline, previous *Pipeline) *Pipeline {
	r.mu.Lock()
	defer r.mu.Unlock()
	stages := map[string]*stage{}
	for configured, feeder := range p.All() {
		var s *stage
		if previous != nil && feeder == nil { // a live source plays on even if its stage is renamed
			s = previous.stages[previous.config.Stages[0].Name]
		} else if previous != nil {
			s = previous.stages[configured.Name]
		}
		if s == nil || s.factory != configured.Element.Factory {
			s = &stage{factory: configured.Element.Factory, inputs: map[backend.Use]int{}, counted: map[liveUse]bool{}}
			if r.measure {
				r.meters++
				s.meter, s.meterID = pipeline.NewMeter(), r.meters
			}
		}
		stages[configured.Name] = s
	}
	return &Pipeline{r, p, stages}
}

// Close closes the meters, except those that are shared with kept. Either pipeline may be nil.
func (p *Pipeline) Close(kept *Pipeline) {
	if p == nil || !p.run.measure {
		return
	}
	for _, s := range p.stages {
		if kept == nil || !slices.Contains(slices.Collect(maps.Values(kept.stages)), s) {
			s.meter.Close()
		}
	}
}

// MeterIDs returns the number by which the worker is to know each stage's meter, or nil if stages are not measured.
func (p *Pipeline) MeterIDs() map[string]int {
	if !p.run.measure {
		return nil
	}
	ids := map[string]int{}
	for name, s := range p.stages {
		ids[name] = s.meterID
	}
	return ids
}

// Picture returns the latest frame as a JPEG, or nil. It prefers a live input's, and otherwise asks the worker.
func (p *Pipeline) Picture(askWorker func(meterIDs []int) []byte) []byte {
	if !p.run.measure {
		return nil
	}
	var meters []*pipeline.Meter
	var ids []int
	for configured := range p.config.All() {
		s := p.stages[configured.Name]
		meters, ids = append(meters, s.meter), append(ids, s.meterID)
	}
	if picture := play.LatestPicture(meters); picture != nil {
		return picture
	}
	return askWorker(ids)
}

// Describe reports on every stage, adding in the readings of the worker's meters.
func (p *Pipeline) Describe(ofWorker map[int]pipeline.Reading) (stages []report.Stage) {
	p.run.mu.Lock()
	defer p.run.mu.Unlock()
	for configured, feeder := range p.config.All() {
		s, out := p.stages[configured.Name], report.Stage{Name: configured.Name, Element: configured.Element.Name}
		if feeder != nil {
			out.From = feeder.Name
		}
		for _, value := range configured.Shown() {
			out.Properties = append(out.Properties, report.Property{Name: value.Name, Value: value.Text})
		}
		if s.meter != nil {
			read := s.meter.Read().Plus(ofWorker[s.meterID])
			out.Frames, out.Busy, out.CPU = read.Frames, read.Busy, read.CPU
			out.Packets, out.FirstFrame = read.Packets, read.First
			out.OnGPU, out.OnCPU, out.LeftGPU = read.OnGPU, read.OnCPU, report.Sanitize(read.Reason)
		}
		for _, use := range slices.SortedFunc(maps.Keys(s.inputs), compareUses) {
			out.Backend, out.Reason = s.latest.Backend.String(), s.latest.Reason
			out.Uses = append(out.Uses, report.BackendUse{Backend: use.Backend.String(), Reason: use.Reason, Inputs: s.inputs[use]})
		}
		stages = append(stages, out)
	}
	return stages
}

func compareUses(a, b backend.Use) int {
	return cmp.Or(cmp.Compare(a.Backend, b.Backend), cmp.Compare(a.Reason, b.Reason))
}

// Observer is a pipeline.Observer that adds the messages of one input's elements to the statistics and the log.
type Observer struct {
	Pipeline *Pipeline
	Input    frame.Input
	Live     bool
}

// Attach puts the meters on a pipeline that is about to play, and returns its observer.
func (p *Pipeline) Attach(b *play.Builder, in frame.Input) Observer {
	if p.run.measure {
		b.Measure(func(name string) *pipeline.Meter { return p.stages[name].meter })
	}
	return Observer{p, in, b.Live}
}

// Used counts the input under a stage's back end.
func (o Observer) Used(element string, use backend.Use) {
	s := o.Pipeline.stages[element]
	if s == nil { // one of our elements inside a stock bin
		return
	}
	o.Pipeline.run.mu.Lock()
	defer o.Pipeline.run.mu.Unlock()
	s.latest = use
	if o.Live {
		key := liveUse{o.Input.Name, use}
		if s.counted[key] {
			return
		}
		s.counted[key] = true
	}
	s.inputs[use]++
}

// Decoded counts the packets of an input that has ended.
func (o Observer) Decoded(d element.Decoding) {
	r := o.Pipeline.run
	r.mu.Lock()
	defer r.mu.Unlock()
	r.packets += d.Packets
	if d.Unplanned != "" {
		r.unplanned[d.Unplanned]++
	}
}

// Warned logs a warning.
func (o Observer) Warned(text string) { o.Pipeline.run.log.About(o.Input, "warning", text) }

// Informed logs a note.
func (o Observer) Informed(text string) { o.Pipeline.run.log.About(o.Input, "note", text) }
