package play

import (
	"fmt"
	"slices"

	"github.com/go-gst/go-gst/gst"

	"github.com/framepipe/framepipe/elements/sink"
	"github.com/framepipe/framepipe/internal/address"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/gstx"
	"github.com/framepipe/framepipe/internal/property"
)

// Builder makes a GStreamer pipeline of stages. Values are set as properties, and
// never pass through a launch string.
type Builder struct {
	*gstx.Pipeline
	// Live frames are paced by their source, so no sink waits for the clock.
	Live bool
	// Rehearsal leaves out whatever a sink would do with the frames.
	Rehearsal bool
	// Input is what the stock sinks write the frames of.
	Input frame.Input

	// Claim, if set, is asked before a stock sink whose files are recorded begins one, and returns the name to write it under.
	Claim func(path string) (target string, err error)

	Stages []Node
	// Helpers are the elements that are not stages.
	Helpers []*gst.Element
	// branched is set past a tee.
	branched  bool
	recorders []*recorder
}

// Node is an element, and the stage that it is or stands behind, if any.
type Node struct {
	*gst.Element
	Stage *config.Stage
}

// branchQueue lets branches work side by side. A full one holds the others up, so that
// all of them get the same frames.
var branchQueue = []property.Value{
	{Name: "max-size-buffers", Text: "8"}, {Name: "max-size-bytes", Text: "67108864"}, {Name: "max-size-time", Text: "0"},
}

// IsSink reports whether a stage ends its list.
func IsSink(stage *config.Stage) bool { return stage.Element.Gives == "" }

// IsFramesink reports whether a stage is our own sink.
func IsFramesink(stage *config.Stage) bool { return IsSink(stage) && !stage.Element.Stock }

// Build returns the pipeline that fill makes, or frees it if that fails.
func Build(name string, fill func(*Builder) error) (*Builder, error) {
	pipeline, err := gstx.NewPipeline(name)
	if err != nil {
		return nil, err
	}
	b := &Builder{Pipeline: pipeline}
	if err := fill(b); err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

// Append adds stages after a node, or with the zero node from their source on.
func (b *Builder) Append(last Node, stages []config.Stage) (Node, error) {
	for i := range stages {
		stage := &stages[i]
		element, err := b.add(stage)
		if err != nil {
			return last, fmt.Errorf("%s: %w", stage.Place, err)
		}
		next := Node{element, stage}
		b.Stages = append(b.Stages, next)
		if err := Link(last, next); err != nil {
			return last, err
		}
		if last = next; stage.Branches != nil {
			return last, b.branch(last)
		}
	}
	return last, nil
}

func (b *Builder) add(stage *config.Stage) (*gst.Element, error) {
	var defaults []property.Value
	if IsSink(stage) && (b.Live || b.branched) {
		// A sink that waited for the others' first frame would fill its queue and stop them.
		defaults = append(defaults, property.Value{Name: "async", Text: "false"})
	}
	if IsSink(stage) && b.Live {
		defaults = append(defaults, property.Value{Name: "sync", Text: "false"})
	}
	if b.Rehearsal && IsSink(stage) && stage.Element.Stock {
		return b.standIn(stage, defaults)
	}
	element, err := b.Add(stage.Element.Factory, stage.Name, slices.Concat(defaults, stage.Values)...)
	if err == nil && b.Rehearsal && IsFramesink(stage) {
		sink.Rehearse(element)
	}
	return element, err
}

// standIn takes what a stock sink would, and opens no file, port or window.
func (b *Builder) standIn(stage *config.Stage, defaults []property.Value) (*gst.Element, error) {
	filter, err := b.Add("capsfilter", stage.Name, property.Value{Name: "caps", Text: gstx.FactoryTakes(stage.Element.Factory)})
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
	element, err := b.Add(factory, "", values...)
	b.Helpers = append(b.Helpers, element)
	return element, err
}

func (b *Builder) branch(tee Node) error {
	b.branched = true
	gstx.DrainEveryBranch(tee.Element)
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
	if mismatch := gstx.Link(from.Element, to.Element); mismatch != nil {
		return fmt.Errorf("%s: %s takes %s, but gets %s from %s; %s",
			to.Stage.Place, to.Stage.Name, mismatch.Takes, mismatch.Gives, from.Stage.Name, mismatch.Remedy())
	}
	return nil
}

// EachFramesink calls join with every framesink that has been added.
func (b *Builder) EachFramesink(join func(*gst.Element)) {
	for _, n := range b.Stages {
		if IsFramesink(n.Stage) {
			join(n.Element)
		}
	}
}

// Whole builds a pipeline from its source on, which first gets those values.
func Whole(p *config.Pipeline, source []property.Value, rehearsal bool) (*Builder, error) {
	return Build(p.Name, func(b *Builder) error {
		stages := WithSource(p.Stages, source)
		b.Rehearsal, b.Input.Name = rehearsal, p.Name
		if p.TakesInputs() {
			b.Input = frame.Input{Source: address.Redact(stages[0].Value("location")), Name: stages[0].Value("input-name")}
		}
		_, err := b.Append(Node{}, stages)
		return err
	})
}

// WithSource returns the stages with the runner's values before the source's own.
func WithSource(stages []config.Stage, values []property.Value) []config.Stage {
	stages = slices.Clone(stages)
	stages[0].Values = slices.Concat(values, stages[0].Values)
	return stages
}
