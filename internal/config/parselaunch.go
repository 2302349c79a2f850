package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/framepipe/framepipe/internal/config/launch"
	"github.com/framepipe/framepipe/internal/gst/registry"
	"github.com/framepipe/framepipe/internal/property"
)

// launch reads a gst-launch description. Its structure is settled before any variable is expanded.
func (l *loader) launch(node *yaml.Node) []Stage {
	text, ok := l.Scalar(node, "launch")
	if !ok {
		return nil
	}
	place := l.Places(node)
	elements, mistake := launch.Parse(text, maxStages-l.stageCount, func(e *launch.Element) bool {
		_, hasLocation := e.Value(property.SourceLocation)
		return !hasLocation && slices.ContainsFunc(l.catalog, func(own property.Element) bool {
			return own.SourceSettings != nil && (own.Name == e.Factory || own.Factory == e.Factory)
		})
	})
	if mistake != nil {
		l.Report(place(mistake.At), mistake)
	}
	stages := l.launchStages(elements, place)
	for i := 1; i < len(stages); i++ {
		if stages[i].ReadsInputs() && stages[i].Unfed {
			l.Report(stages[i].Place, fmt.Errorf("only one %s can read the pipeline's inputs; give this one a location", stages[i].Element.Name))
		}
	}
	return stages
}

func (l *loader) launchStages(elements []launch.Element, place func(offset int) string) (stages []Stage) {
	for i, e := range elements {
		if l.Stopped {
			return nil
		}
		l.stageCount++
		stage := Stage{Place: place(e.At), launched: true, Unfed: i > 0 && e.Links == nil}
		if !slices.Equal(e.Links, chained) {
			stage.Links = e.Links
		}
		if l.findElement(&stage, e.Factory) {
			_, hasLocation := e.Value(property.SourceLocation)
			stage.OwnInput = hasLocation && stage.Decodes()
			before := l.Reports
			for _, p := range e.Properties {
				l.assign(&stage, p, place)
			}
			stage.invalid = l.Reports > before
		}
		for _, branch := range e.Branches {
			stage.Branches = append(stage.Branches, l.launchStages(branch, place))
		}
		stages = append(stages, stage)
	}
	return stages
}

func (l *loader) assign(stage *Stage, p launch.Property, place func(offset int) string) {
	spec, err := property.Spec{}, error(nil)
	if p.Name != "name" {
		spec, err = stage.findProperty(p.Name)
	}
	if err != nil {
		l.Report(place(p.At), err)
		return
	}
	switch text, err := l.variables.expand(p.Value, spec.IsTemplate); {
	case err != nil:
		l.Report(place(p.ValueAt), err)
		l.Stopped = l.Stopped || errors.Is(err, errTooMuchText)
	case p.Name != "name":
		l.set(stage, spec, text, place(p.ValueAt))
	case readsRow(text):
		l.Report(place(p.ValueAt), errNoRowHere)
	default:
		stage.Name, stage.named = text, true
	}
}

// findProperty also knows what only a description can set: a source's own location, the properties
// of pads and children, and those that our elements have from GStreamer's base classes.
func (s *Stage) findProperty(name string) (property.Spec, error) {
	if !s.launched {
		return findProperty(s.Element, name)
	}
	last := strings.LastIndex(name, ":") + 1
	name = name[:last] + strings.ReplaceAll(name[last:], "_", "-") // GLib takes either.
	spec, found := s.Element.Property(name)
	var err error
	switch {
	case found && s.OwnInput:
		return spec, nil
	case !found && s.Element.Stock && strings.Contains(name, "::"):
		spec, err = registry.DescribeChild(s.Element.Factory, name)
	case !found && s.Decodes() && name == "num-buffers":
		spec, err = inherited("fakesrc", name)
	case !found && s.WritesFrames() && slices.Contains([]string{"sync", "async", "qos"}, name):
		spec, err = inherited("fakesink", name)
	default:
		return findProperty(s.Element, name)
	}
	if err == nil {
		s.Element.Properties = append(slices.Clip(s.Element.Properties), spec)
	}
	return spec, err
}

// inherited describes a base class's property by a stock element that has it too.
func inherited(factory, name string) (property.Spec, error) {
	element, err := registry.Describe(factory)
	spec, _ := element.Property(name)
	return spec, err
}
