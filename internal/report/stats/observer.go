package stats

import (
	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/gst/element"
	"github.com/framepipe/framepipe/internal/gst/pipeline"
	"github.com/framepipe/framepipe/internal/play"
)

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
