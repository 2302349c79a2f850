package play

import (
	"fmt"
	"slices"

	"github.com/go-gst/go-gst/gst"

	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/gst/element"
	"github.com/framepipe/framepipe/internal/gst/pipeline"
	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/property"
)

// Builder makes a GStreamer pipeline of stages. Values are set as properties, and
// never pass through a launch string.
type Builder struct {
	*pipeline.Pipeline
	// Live means that the source paces the frames, so no sink waits for the clock.
	Live bool
	// DryRun makes the sinks check their frames but write nothing.
	DryRun bool
	// Input fills in the locations of stock sinks.
	Input frame.Input

	// Claim, if set, is called before a stock sink opens a recorded file, and returns the name to write it under.
	Claim func(path string) (target string, err error)
	// Detach, if set, is offered each tee, and reports whether it has taken over building the branches.
	Detach func(tee Node) (bool, error)

	Stages []Node
	// Helpers are the elements that are not stages.
	Helpers []*gst.Element
	// branched is set once a tee has been added.
	branched  bool
	recorders []*recorder
}

// Node is an element with its stage. A helper has the stage that error messages should name.
type Node struct {
	*gst.Element
	Stage *config.Stage
}

// branchQueue lets branches work side by side. A full one holds the others up, so that
// all of them get the same frames.
var branchQueue = []property.Value{
	{Name: "max-size-buffers", Text: "8"}, {Name: "max-size-bytes", Text: "67108864"}, {Name: "max-size-time", Text: "0"},
}

// Build returns the pipeline that fill makes, or frees it if that fails.
func Build(name string, fill func(*Builder) error) (*Builder, error) {
	p, err := pipeline.New(name)
	if err != nil {
		return nil, err
	}
	b := &Builder{Pipeline: p}
	if err := fill(b); err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

// Append adds stages after a node, and returns the last. After the zero Node, the first stage is a source.
func (b *Builder) Append(before Node, stages []config.Stage) (Node, error) {
	b.branched = b.branched || config.HasSeveralSinks(stages)
	// Each stage's node is one place later than the stage, so that a link can lead back to the node before them.
	nodes, outlets := []Node{before}, append([]int{1}, config.CountOutlets(stages)...)
	for i := range stages {
		stage := &stages[i]
		added, err := b.add(stage)
		if err != nil {
			return before, fmt.Errorf("%s: %w", stage.Place, err)
		}
		next, links := Node{added, stage}, stage.FedBy()
		b.Stages = append(b.Stages, next)
		for number, link := range links {
			from := len(nodes) - link.Back
			pads := pipeline.Pads{From: link.FromPad, To: link.ToPad, Shared: len(links) > 1 || outlets[from] > 1}
			if err := b.feed(nodes[from], next, pads, number, from > 0); err != nil {
				return before, err
			}
		}
		nodes = append(nodes, next)
		if stage.Branches != nil {
			err = b.branch(next)
		} else if stage.Element.Name == config.Tee {
			pipeline.DrainEveryBranch(added)
		}
		if err != nil {
			return before, err
		}
	}
	return nodes[len(stages)], nil
}

// feed makes a stage's link of that number. inList says that it comes from a stage of the same list.
func (b *Builder) feed(from, to Node, pads pipeline.Pads, number int, inList bool) (err error) {
	if b.standsIn(to.Stage) {
		pads.To = ""
		if number > 0 { // A stand-in has only one pad.
			to.Element, err = b.AddHelper("fakesink", b.sinkDefaults()...)
		}
	}
	if err == nil && inList && NeedsQueue(from.Stage, to.Stage) {
		// Branches that meet again keep the sizes that they would have in gst-launch.
		queue := Node{Stage: to.Stage}
		queue.Element, err = b.AddHelper("queue")
		if err == nil {
			err = linkPads(from, queue, pipeline.Pads{From: pads.From})
		}
		from.Element, pads.From = queue.Element, ""
	}
	if err != nil {
		return err
	}
	return linkPads(from, to, pads)
}

// NeedsQueue reports whether a link leaves a tee that has no Branches, and lacks the queue without which that would hang.
func NeedsQueue(from, to *config.Stage) bool {
	return from.Element.Name == config.Tee && !slices.Contains([]string{"queue", "queue2", "multiqueue"}, to.Element.Factory)
}

func (b *Builder) standsIn(stage *config.Stage) bool {
	return b.DryRun && stage.IsSink() && stage.Element.Stock
}

func (b *Builder) sinkDefaults() []property.Value { return SinkDefaults(b.Live, b.branched) }

// SinkDefaults are what sinks are set to before their own values.
func SinkDefaults(live, several bool) (defaults []property.Value) {
	if live || several {
		// A sink that waited for the others to preroll would fill its queue and stop them.
		defaults = append(defaults, property.Value{Name: "async", Text: "false"})
	}
	if live {
		defaults = append(defaults, property.Value{Name: "sync", Text: "false"})
	}
	return defaults
}

func (b *Builder) add(stage *config.Stage) (*gst.Element, error) {
	var defaults []property.Value
	if stage.IsSink() {
		defaults = b.sinkDefaults()
	}
	if b.standsIn(stage) {
		return b.standIn(stage, defaults)
	}
	added, err := b.Add(stage.Element.Factory, stage.Name, slices.Concat(defaults, stage.Values)...)
	if err == nil && b.DryRun {
		element.Give(added, element.Host{Job: output.Job{DryRun: true}})
	}
	return added, err
}

// standIn replaces a stock sink with elements that accept the same caps, and open no file, port or window.
func (b *Builder) standIn(stage *config.Stage, defaults []property.Value) (*gst.Element, error) {
	filter, err := b.Add("capsfilter", stage.Name, property.Value{Name: "caps", Text: pipeline.FactoryTakes(stage.Element.Factory)})
	if err != nil {
		return nil, err
	}
	end, err := b.AddHelper("fakesink", defaults...)
	if err != nil {
		return nil, err
	}
	return filter, Link(Node{filter, stage}, Node{end, stage})
}

// AddHelper adds an element that is not a stage.
func (b *Builder) AddHelper(factory string, values ...property.Value) (*gst.Element, error) {
	added, err := b.Add(factory, "", values...)
	b.Helpers = append(b.Helpers, added)
	return added, err
}

func (b *Builder) branch(tee Node) error {
	if b.Detach != nil {
		if detached, err := b.Detach(tee); detached || err != nil {
			return err
		}
	}
	pipeline.DrainEveryBranch(tee.Element)
	for _, branch := range tee.Stage.Branches {
		queue, err := b.AddHelper("queue", branchQueue...)
		if err == nil {
			err = Link(tee, Node{queue, &branch[0]})
		}
		if err == nil {
			_, err = b.Append(Node{queue, tee.Stage}, branch)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Link links two nodes, or says why their stages do not fit.
func Link(from, to Node) error { return linkPads(from, to, pipeline.Pads{}) }

func linkPads(from, to Node, pads pipeline.Pads) error {
	if from.Element == nil {
		return nil
	}
	if err := pipeline.CheckOutput(from.Element, pads.From); err != nil {
		return fmt.Errorf("%s: %s %w", from.Stage.Place, from.Stage.Name, err)
	}
	if err := pipeline.CheckInput(to.Element, pads.To); err != nil {
		return fmt.Errorf("%s: %s %w", to.Stage.Place, to.Stage.Name, err)
	}
	if mismatch := pipeline.Link(from.Element, to.Element, pads); mismatch != nil {
		return fmt.Errorf("%s: %s takes %s, but gets %s from %s; %s",
			to.Stage.Place, to.Stage.Name, mismatch.Takes, mismatch.Gives, from.Stage.Name, mismatch.Remedy())
	}
	return nil
}

// Give hands a host to every stage that has been added. Stock elements ignore it.
func (b *Builder) Give(host element.Host) {
	host.Job.DryRun = b.DryRun
	for _, n := range b.Stages {
		element.Give(n.Element, host)
	}
}

// BuildAll builds a pipeline from its source to its sinks. See Builder for dryRun.
func BuildAll(p *config.Pipeline, dryRun bool) (*Builder, error) {
	return Build(p.Name, func(b *Builder) error {
		b.DryRun, b.Input.Name = dryRun, p.Name
		if p.TakesInputs() {
			b.Input = p.Stages[0].Source().Input()
		}
		_, err := b.Append(Node{}, p.Stages)
		return err
	})
}
