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

// Append adds stages after a node. After the zero Node, the first stage is the source.
func (b *Builder) Append(last Node, stages []config.Stage) (Node, error) {
	for i := range stages {
		stage := &stages[i]
		added, err := b.add(stage)
		if err != nil {
			return last, fmt.Errorf("%s: %w", stage.Place, err)
		}
		next := Node{added, stage}
		b.Stages = append(b.Stages, next)
		if err := Link(last, next); err != nil {
			return last, err
		}
		last = next
		if stage.Branches != nil {
			return last, b.branch(last)
		}
	}
	return last, nil
}

func (b *Builder) add(stage *config.Stage) (*gst.Element, error) {
	var defaults []property.Value
	if stage.IsSink() && (b.Live || b.branched) {
		// A sink that waited for the others to preroll would fill its queue and stop them.
		defaults = append(defaults, property.Value{Name: "async", Text: "false"})
	}
	if stage.IsSink() && b.Live {
		defaults = append(defaults, property.Value{Name: "sync", Text: "false"})
	}
	if b.DryRun && stage.IsSink() && stage.Element.Stock {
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
	b.branched = true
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
func Link(from, to Node) error {
	if from.Element == nil {
		return nil
	}
	if mismatch := pipeline.Link(from.Element, to.Element); mismatch != nil {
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
