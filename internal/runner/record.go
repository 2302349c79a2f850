package runner

import (
	"maps"
	"sync"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/gstx"
)

// record is what is known of a stage's work, over all inputs and through edits.
type record struct {
	factory string
	// meter is nil unless stages are measured.
	meter *gstx.Meter

	mu sync.Mutex
	// latest is the last back end that did work, and inputs counts those of each.
	latest backend.Use
	inputs map[backend.Use]int
	// counted keeps a live input from counting again at each edit.
	counted map[liveUse]bool
}

type liveUse struct {
	name string
	backend.Use
}

// newRecords returns a record for each stage: that of an earlier edition, if it had the stage.
func (r *Runner) newRecords(p *config.Pipeline, earlier *edition) map[string]*record {
	records := map[string]*record{}
	for stage, feeder := range p.All() {
		if earlier != nil {
			name := stage.Name
			if feeder == nil { // a live source goes on under a new name
				name = earlier.Stages[0].Name
			}
			if known := earlier.records[name]; known != nil && known.factory == stage.Element.Factory {
				records[stage.Name] = known
				continue
			}
		}
		fresh := &record{factory: stage.Element.Factory, inputs: map[backend.Use]int{}, counted: map[liveUse]bool{}}
		if r.options.Measure {
			fresh.meter = gstx.NewMeter()
		}
		records[stage.Name] = fresh
	}
	return records
}

func (r *record) inputsByUse() map[backend.Use]int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.inputs)
}

// observer passes on what one pipeline's elements say.
type observer struct {
	run     *Runner
	records map[string]*record
	input   input
	live    bool
}

// observe also attaches the meters.
func (r *Runner) observe(e *edition, in input, b *builder) observer {
	if r.options.Measure {
		for _, n := range b.stages {
			e.records[n.stage.Name].meter.Measure(n.Element, gstx.Metering{KeepLatest: showsPicture(n.stage), Paced: b.live})
		}
		for _, helper := range b.helpers {
			gstx.Exempt(helper)
		}
	}
	return observer{r, e.records, in, b.live}
}

func (o observer) Used(element string, use backend.Use) {
	record := o.records[element]
	if record == nil { // one of ours inside a stock bin
		return
	}
	record.mu.Lock()
	defer record.mu.Unlock()
	key := liveUse{o.input.Name, use}
	if record.latest = use; !o.live || !record.counted[key] {
		record.inputs[use]++
	}
	if o.live {
		record.counted[key] = true
	}
}

func (o observer) Decoded(d gstx.Decoding) {
	o.run.locked(func() {
		if o.run.packets += d.Packets; d.Unplanned != "" {
			o.run.unplanned[d.Unplanned]++
		}
	})
}

func (o observer) Warned(text string) { o.run.log.about(o.input, "warning", text) }

func (o observer) Informed(text string) { o.run.log.about(o.input, "note", text) }

// deaf is the observer of a rehearsal.
type deaf struct{}

func (deaf) Used(string, backend.Use) {}
func (deaf) Decoded(gstx.Decoding)    {}
func (deaf) Warned(string)            {}
func (deaf) Informed(string)          {}
