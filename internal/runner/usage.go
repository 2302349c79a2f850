package runner

import (
	"maps"
	"sync"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/gstx"
	"github.com/framepipe/framepipe/internal/play"
)

// usage is what is known of a stage's work, over all inputs and through edits.
type usage struct {
	factory string
	// meter is nil unless stages are measured. The worker has another for the files, under a number.
	meter  *gstx.Meter
	number int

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

// newUsage returns the usage of each stage: that of an earlier edition, if it had the stage.
func (r *Runner) newUsage(p *config.Pipeline, earlier *edition) map[string]*usage {
	all := map[string]*usage{}
	for stage, feeder := range p.All() {
		if earlier != nil {
			name := stage.Name
			if feeder == nil { // a live source goes on under a new name
				name = earlier.Stages[0].Name
			}
			if known := earlier.usage[name]; known != nil && known.factory == stage.Element.Factory {
				all[stage.Name] = known
				continue
			}
		}
		fresh := &usage{factory: stage.Element.Factory, inputs: map[backend.Use]int{}, counted: map[liveUse]bool{}}
		if r.options.Measure {
			r.meters++
			fresh.meter, fresh.number = gstx.NewMeter(), r.meters
		}
		all[stage.Name] = fresh
	}
	return all
}

func (u *usage) inputsByUse() map[backend.Use]int {
	u.mu.Lock()
	defer u.mu.Unlock()
	return maps.Clone(u.inputs)
}

// observer passes on what one pipeline's elements say.
type observer struct {
	run   *Runner
	usage map[string]*usage
	input input
	live  bool
}

// observe also attaches the meters.
func (r *Runner) observe(e *edition, in input, b *play.Builder) observer {
	if r.options.Measure {
		b.Measure(func(stage string) *gstx.Meter { return e.usage[stage].meter })
	}
	return observer{r, e.usage, in, b.Live}
}

func (o observer) Used(element string, use backend.Use) {
	u := o.usage[element]
	if u == nil { // one of ours inside a stock bin
		return
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	key := liveUse{o.input.Name, use}
	if u.latest = use; !o.live || !u.counted[key] {
		u.inputs[use]++
	}
	if o.live {
		u.counted[key] = true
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
