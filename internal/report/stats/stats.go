// Package stats gathers what the stages of a run measure and report, over all inputs and across edits.
package stats

import (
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

	// mu also guards every stage.
	mu        sync.Mutex
	meters    int
	packets   int64
	unplanned map[string]int
	dropped   map[string]int64
}

// New returns empty statistics. The log gets the elements' warnings. With measure, each stage has a meter of its frames and time.
func New(log *report.Log, measure bool) *Run {
	return &Run{log: log, measure: measure, unplanned: map[string]int{}, dropped: map[string]int64{}}
}

// Decoding returns the number of packets decoded, and counts the inputs that were decoded from their start by reason.
func (r *Run) Decoding() (packets int64, unplanned map[string]int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.packets, maps.Clone(r.unplanned)
}

// Dropped counts the frames that frameselect has left out, by cause.
func (r *Run) Dropped() map[string]int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.dropped)
}

// Pipeline holds the statistics of one generation of a pipeline. It shares a stage's with the generations that have the same stage.
type Pipeline struct {
	run    *Run
	config *config.Pipeline
	stages map[string]*stage
}

type stage struct {
	factory string
	// meterID is the number under which the worker keeps a meter of its own for the files.
	meterID int
	// shares has one for each live input, and under the zero key one for the stock runs.
	shares map[frame.Input]*share
	// past is what the meters of removed inputs counted.
	past   pipeline.Reading
	closed bool

	// latest is the last back end that did work, and inputs counts the inputs of each.
	latest backend.Use
	inputs map[backend.Use]int
}

// share is what a stage keeps for one input.
type share struct {
	// meter is nil unless stages are measured.
	meter *pipeline.Meter
	// counted keeps a live input from being counted again after each edit.
	counted map[backend.Use]bool
}

func (s *stage) shareOf(in frame.Input) *share {
	if s.shares[in] == nil {
		s.shares[in] = &share{counted: map[backend.Use]bool{}}
	}
	return s.shares[in]
}

// meterOf returns an input's meter, or nil if it has none.
func (s *stage) meterOf(in frame.Input) *pipeline.Meter {
	if own := s.shares[in]; own != nil {
		return own.meter
	}
	return nil
}

// keep frees the shares of all other inputs, with their pictures. Their counts stay in the stage's.
func (s *stage) keep(inputs []frame.Input) {
	for in, own := range s.shares {
		if slices.Contains(inputs, in) {
			continue
		}
		if own.meter != nil {
			own.meter.Close()
			s.past = s.past.Plus(own.meter.Read())
		}
		delete(s.shares, in)
	}
}

// Pipeline returns the statistics for a new generation. They carry on from those of the previous one, which may be nil.
func (r *Run) Pipeline(p *config.Pipeline, previous *Pipeline) *Pipeline {
	r.mu.Lock()
	defer r.mu.Unlock()
	stages := map[string]*stage{}
	for configured := range p.All() {
		var s *stage
		if previous != nil && len(stages) == 0 { // a live source plays on even if its stage is renamed
			s = previous.stages[previous.config.Stages[0].Name]
		} else if previous != nil {
			s = previous.stages[configured.Name]
		}
		if s == nil || s.factory != configured.Element.Factory {
			s = &stage{factory: configured.Element.Factory, inputs: map[backend.Use]int{}, shares: map[frame.Input]*share{}}
			r.meters++
			s.meterID = r.meters
		}
		stages[configured.Name] = s
	}
	return &Pipeline{r, p, stages}
}

// Close closes the meters, except those that are shared with kept. Either pipeline may be nil.
func (p *Pipeline) Close(kept *Pipeline) {
	if p == nil {
		return
	}
	p.run.mu.Lock()
	defer p.run.mu.Unlock()
	for _, s := range p.stages {
		if kept == nil || !slices.Contains(slices.Collect(maps.Values(kept.stages)), s) {
			s.keep(nil)
			s.closed = true
		}
	}
}

// Keep frees what is held for any live input but these.
func (p *Pipeline) Keep(live []frame.Input) {
	p.run.mu.Lock()
	defer p.run.mu.Unlock()
	kept := append([]frame.Input{{}}, live...)
	for _, s := range p.stages {
		s.keep(kept)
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

// Observer is a pipeline.Observer that adds the messages of one input's elements to the statistics and the log.
type Observer struct {
	Pipeline *Pipeline
	Input    frame.Input
	Live     bool
}

// Attach puts the meters on a pipeline that is about to play, and returns its observer.
func (p *Pipeline) Attach(b *play.Builder, in frame.Input) Observer {
	if p.run.measure {
		var owner frame.Input
		if b.Live {
			owner = in
		}
		b.Measure(func(name string) *pipeline.Meter { return p.meter(name, owner) })
	}
	return Observer{p, in, b.Live}
}

// meter returns the meter of a stage for an input, which it makes if need be.
func (p *Pipeline) meter(stage string, in frame.Input) *pipeline.Meter {
	p.run.mu.Lock()
	defer p.run.mu.Unlock()
	s := p.stages[stage]
	own := s.shareOf(in)
	if own.meter == nil {
		own.meter = pipeline.NewMeter()
	}
	if s.closed { // an edit has overtaken the pipeline's start
		own.meter.Close()
	}
	return own.meter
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
		counted := s.shareOf(o.Input).counted
		if counted[use] {
			return
		}
		counted[use] = true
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

// Dropped counts frames that frameselect has left out.
func (o Observer) Dropped(cause string, frames int64) {
	r := o.Pipeline.run
	r.mu.Lock()
	defer r.mu.Unlock()
	r.dropped[cause] += frames
}

// Warned logs a warning.
func (o Observer) Warned(text string) { o.Pipeline.run.log.About(o.Input, "warning", text) }

// Informed logs a note.
func (o Observer) Informed(text string) { o.Pipeline.run.log.About(o.Input, "note", text) }
