package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/framepipe/framepipe/internal/address"
	"github.com/framepipe/framepipe/internal/config/document"
	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/property"
)

func (l *loader) override(c *Config, overrides Overrides) {
	for i := range c.Pipelines {
		p := &c.Pipelines[i]
		for stage := range p.All() {
			if spec, found := stage.Element.Property(property.BackendChoice); found && !stage.Element.Stock && overrides.Backend != "" {
				l.set(stage, spec, overrides.Backend, "--backend")
			}
		}
	}
	for _, assignment := range overrides.Sets {
		// The value stays out of the place: if the name is misspelt, we cannot tell that the value is a secret.
		name, text, assigns := strings.Cut(assignment, "=")
		place := "--set " + address.RedactValue(name)
		if dot := strings.LastIndex(name, "."); !assigns || dot < 0 || address.IsURL(name) {
			l.Report(place, errors.New("write it as STAGE.PROPERTY=VALUE"+c.exampleOfSet(name)))
		} else if err := l.applySet(c, name[:dot], name[dot+1:], text, place); err != nil {
			l.Report(place, err)
		}
	}
	if len(overrides.Inputs) > 0 { // after the --set, which may make a stock source read a row
		l.replaceInputs(c, overrides.Inputs)
	}
}

func (l *loader) replaceInputs(c *Config, locations []string) {
	stock := 0
	for i := range c.Pipelines {
		if p := &c.Pipelines[i]; p.ignoresInputs() {
			stock++
		} else {
			p.Inputs = inputs.Entries(locations...)
		}
	}
	if stock > 0 && stock == len(c.Pipelines) {
		l.Report(c.Pipelines[0].Place, c.Pipelines[0].readsNoInputs("the command line names inputs, but no pipeline starts with nvdecsrc or reads ${row.path}; leave them out"))
	}
}

// exampleOfSet is for a property that was named without its stage.
func (c *Config) exampleOfSet(name string) string {
	for i := range c.Pipelines {
		for stage := range c.Pipelines[i].All() {
			if _, found := stage.Element.Property(name); found {
				return ", as in " + stage.Name + "." + name + "=VALUE"
			}
		}
	}
	return ""
}

func (l *loader) applySet(c *Config, stageName, propertyName, text, place string) error {
	stage, err := c.FindStage(stageName)
	if err != nil || stage.unknown {
		return err
	}
	spec, err := stage.findProperty(propertyName)
	if err == nil {
		text, err = l.variables.expand(text, spec.IsTemplate)
	}
	if err != nil {
		stage.invalid = true
		return err
	}
	l.set(stage, spec, text, place)
	return nil
}

// FindStage returns the stage that --set means by STAGE or PIPELINE/STAGE. It goes by
// the names that the config gives first, and then by elements and default names.
func (c *Config) FindStage(name string) (*Stage, error) {
	var named, others []*Stage
	var words, matches []string
	for i := range c.Pipelines {
		p := &c.Pipelines[i]
		answers := func(word string) bool { return name == word || name == p.Name+"/"+word }
		for stage := range p.All() {
			if strings.Contains(name, "/") {
				words = append(words, p.Name+"/"+stage.Name)
			} else {
				words = append(words, stage.Name, stage.Element.Name)
			}
			switch {
			case stage.named && answers(stage.Name):
				named = append(named, stage)
			case answers(stage.Name) || answers(stage.Element.Name):
				others = append(others, stage)
			default:
				continue
			}
			matches = append(matches, p.Name+"/"+stage.Name)
		}
	}
	if named == nil {
		named = others
	}
	switch len(named) {
	case 0:
		slices.Sort(words)
		return nil, document.Unknown("stage", name, slices.Compact(words), "'pipeline graph' shows their names")
	case 1:
		return named[0], nil
	default:
		return nil, fmt.Errorf("%d stages answer to %q (%s); write PIPELINE/STAGE, or give the one you mean a name of its own",
			len(named), name, strings.Join(matches, ", "))
	}
}
