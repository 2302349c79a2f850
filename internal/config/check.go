package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/framepipe/framepipe/internal/property"
)

func (c *Config) stages() (all []*Stage) {
	for _, pipeline := range c.Pipelines {
		for i := range pipeline.Stages {
			all = append(all, &pipeline.Stages[i])
		}
	}
	return all
}

func (l *loader) override(c *Config, overrides Overrides) {
	for i := range c.Pipelines {
		if len(overrides.Inputs) > 0 {
			c.Pipelines[i].Inputs = overrides.Inputs
		}
	}
	for _, stage := range c.stages() {
		if spec, found := stage.Element.Property("backend"); found && overrides.Backend != "" {
			l.set(stage, spec, overrides.Backend, "--backend")
		}
	}
	for _, assignment := range overrides.Sets {
		if err := l.applySet(c, assignment); err != nil {
			l.report("--set "+assignment, err)
		}
	}
}

func (l *loader) applySet(c *Config, assignment string) error {
	target, text, assigns := strings.Cut(assignment, "=")
	dot := strings.LastIndex(target, ".")
	if !assigns || dot < 0 {
		return errors.New("write it as STAGE.PROPERTY=VALUE")
	}
	stage, err := c.findStage(target[:dot])
	if err != nil {
		return err
	}
	spec, err := stage.spec(target[dot+1:])
	if err != nil {
		return err
	}
	if text, err = l.variables.expand(text, spec.IsTemplate); err != nil {
		return err
	}
	l.set(stage, spec, text, "--set "+assignment)
	return nil
}

// findStage goes by a stage's own name first, and then by its element's.
func (c *Config) findStage(name string) (*Stage, error) {
	var named, byElement []*Stage
	var names []string
	for _, stage := range c.stages() {
		if stage.named && stage.Name == name {
			named = append(named, stage)
		} else if stage.Element.Name == name {
			byElement = append(byElement, stage)
		}
		if names = append(names, stage.Element.Name); stage.named {
			names = append(names, stage.Name)
		}
	}
	if named == nil {
		named = byElement
	}
	switch len(named) {
	case 0:
		slices.Sort(names)
		return nil, unknown("stage", name, slices.Compact(names))
	case 1:
		return named[0], nil
	default:
		return nil, fmt.Errorf("%d stages answer to %q; give the one you mean a name of its own", len(named), name)
	}
}

// checkChains checks that each pipeline runs from a source to a sink, and that
// every stage takes what the one before it gives.
func (l *loader) checkChains(c *Config) {
	for _, p := range c.Pipelines {
		if len(p.Stages) == 0 {
			l.report(p.Place, fmt.Errorf("the pipeline %q has no stages", p.Name))
			continue
		}
		var previous property.Element
		for _, stage := range p.Stages {
			if err := checkLink(previous, stage); err != nil {
				l.report(stage.Place, err)
			}
			previous = stage.Element
		}
		if previous.Gives != "" {
			l.report(p.Stages[len(p.Stages)-1].Place, errors.New("nothing takes this stage's frames; end the pipeline with framesink"))
		}
	}
}

func checkLink(previous property.Element, stage Stage) error {
	switch element := stage.Element; {
	case previous.Name == "" && element.Takes != "":
		return errors.New("a pipeline starts with nvdecsrc")
	case previous.Name != "" && element.Takes == "":
		return fmt.Errorf("%s can only be the first stage", element.Name)
	case previous.Name != "" && previous.Gives == "":
		return fmt.Errorf("nothing can follow %s", previous.Name)
	case element.Takes != previous.Gives && element.Takes != property.AnyMedia:
		return fmt.Errorf("%s takes %s, but %s gives %s; move it before %[3]s", element.Name, element.Takes, previous.Name, previous.Gives)
	default:
		return element.Check(stage.Values, previous.Gives)
	}
}

// CheckInputs reports a pipeline that has nothing to work on.
func (c *Config) CheckInputs() error {
	for _, p := range c.Pipelines {
		if len(p.Inputs) == 0 {
			return fmt.Errorf("%s: the pipeline %q has no inputs; list some, or name them on the command line", p.Place, p.Name)
		}
	}
	return nil
}
