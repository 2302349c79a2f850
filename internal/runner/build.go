package runner

import (
	"fmt"
	"slices"

	"github.com/go-gst/go-gst/gst"

	"github.com/framepipe/framepipe/elements/sink"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/gstx"
	"github.com/framepipe/framepipe/internal/property"
)

// builder makes a GStreamer pipeline of stages. Values are set as properties, and
// never pass through a launch string.
type builder struct {
	*gstx.Pipeline
	// live frames are paced by their source, so no sink waits for the clock.
	live bool
	// rehearsal leaves out whatever a sink would do with the frames.
	rehearsal bool

	stages []node
	// helpers are the elements that are not stages.
	helpers []*gst.Element
	// branched is set past a tee.
	branched bool
}

// node is an element, and the stage that it is or stands behind, if any.
type node struct {
	*gst.Element
	stage *config.Stage
}

// branchQueue lets branches work side by side. A full one holds the others up, so that
// all of them get the same frames.
var branchQueue = []property.Value{
	{Name: "max-size-buffers", Text: "8"}, {Name: "max-size-bytes", Text: "67108864"}, {Name: "max-size-time", Text: "0"},
}

func isSink(stage *config.Stage) bool { return stage.Element.Gives == "" }

func isFramesink(stage *config.Stage) bool { return isSink(stage) && !stage.Element.Stock }

// build returns the pipeline that fill makes, or frees it if that fails.
func build(name string, fill func(*builder) error) (*builder, error) {
	pipeline, err := gstx.NewPipeline(name)
	if err != nil {
		return nil, err
	}
	b := &builder{Pipeline: pipeline}
	if err := fill(b); err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

// append adds stages after a node, or with the zero node from their source on.
func (b *builder) append(last node, stages []config.Stage) (node, error) {
	for i := range stages {
		stage := &stages[i]
		element, err := b.add(stage)
		if err != nil {
			return last, fmt.Errorf("%s: %w", stage.Place, err)
		}
		next := node{element, stage}
		b.stages = append(b.stages, next)
		if err := link(last, next); err != nil {
			return last, err
		}
		if last = next; stage.Branches != nil {
			return last, b.branch(last)
		}
	}
	return last, nil
}

func (b *builder) add(stage *config.Stage) (*gst.Element, error) {
	var defaults []property.Value
	if isSink(stage) && (b.live || b.branched) {
		// A sink that waited for the others' first frame would fill its queue and stop them.
		defaults = append(defaults, property.Value{Name: "async", Text: "false"})
	}
	if isSink(stage) && b.live {
		defaults = append(defaults, property.Value{Name: "sync", Text: "false"})
	}
	if b.rehearsal && isSink(stage) && stage.Element.Stock {
		return b.standIn(stage, defaults)
	}
	element, err := b.Add(stage.Element.Factory, stage.Name, slices.Concat(defaults, stage.Values)...)
	if err == nil && b.rehearsal && isFramesink(stage) {
		sink.Rehearse(element)
	}
	return element, err
}

// standIn takes what a stock sink would, and opens no file, port or window.
func (b *builder) standIn(stage *config.Stage, defaults []property.Value) (*gst.Element, error) {
	filter, err := b.Add("capsfilter", stage.Name, property.Value{Name: "caps", Text: gstx.FactoryTakes(stage.Element.Factory)})
	if err != nil {
		return nil, err
	}
	end, err := b.addHelper("fakesink", defaults...)
	if err != nil {
		return nil, err
	}
	return filter, link(node{filter, stage}, node{end, stage})
}

func (b *builder) addHelper(factory string, values ...property.Value) (*gst.Element, error) {
	element, err := b.Add(factory, "", values...)
	b.helpers = append(b.helpers, element)
	return element, err
}

func (b *builder) branch(tee node) error {
	b.branched = true
	gstx.DrainEveryBranch(tee.Element)
	for _, branch := range tee.stage.Branches {
		queue, err := b.addHelper("queue", branchQueue...)
		if err == nil {
			err = link(tee, node{queue, &branch[0]})
		}
		if err == nil {
			_, err = b.append(node{queue, tee.stage}, branch)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func link(from, to node) error {
	if from.Element == nil {
		return nil
	}
	if mismatch := gstx.Link(from.Element, to.Element); mismatch != nil {
		return fmt.Errorf("%s: %s takes %s, but gets %s from %s; %s",
			to.stage.Place, to.stage.Name, mismatch.Takes, mismatch.Gives, from.stage.Name, mismatch.Remedy())
	}
	return nil
}

// eachFramesink calls join with every framesink that has been added.
func (b *builder) eachFramesink(join func(*gst.Element)) {
	for _, n := range b.stages {
		if isFramesink(n.stage) {
			join(n.Element)
		}
	}
}

// buildWhole builds a pipeline from its source on, which first gets those values.
func buildWhole(p *config.Pipeline, source []property.Value, rehearsal bool) (*builder, error) {
	return build(p.Name, func(b *builder) error {
		b.rehearsal = rehearsal
		_, err := b.append(node{}, withSource(p.Stages, source))
		return err
	})
}

// withSource returns the stages with the runner's values before the source's own.
func withSource(stages []config.Stage, values []property.Value) []config.Stage {
	stages = slices.Clone(stages)
	stages[0].Values = slices.Concat(values, stages[0].Values)
	return stages
}
