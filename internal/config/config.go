// Package config turns a YAML file and the command line's changes to it into a
// checked description of pipelines.
package config

import (
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/framepipe/framepipe/internal/property"
)

// Config is a checked config.
type Config struct {
	// Output is the folder or s3:// URL that ${output} names, if the config or a --set uses it.
	Output    string
	Pipelines []Pipeline
}

// Pipeline is a chain of stages that each input goes through.
type Pipeline struct {
	Name string
	// Inputs are URLs, and files, folders, globs and @lists relative to the working directory.
	Inputs []string
	Stages []Stage
	// Place is file:line:column.
	Place string

	startsFromRow bool
}

// TakesInputs reports whether the pipeline starts with nvdecsrc, and not with a stock source.
func (p *Pipeline) TakesInputs() bool { return len(p.Stages) > 0 && readsInputs(p.Stages[0].Element) }

// All returns every stage, those of branches too, each after the stage that feeds it.
// That one comes second, and is nil for the source.
func (p *Pipeline) All() iter.Seq2[*Stage, *Stage] {
	return func(yield func(stage, feeder *Stage) bool) { walk(p.Stages, nil, yield) }
}

func walk(stages []Stage, feeder *Stage, yield func(stage, feeder *Stage) bool) bool {
	for i := range stages {
		stage := &stages[i]
		if !yield(stage, feeder) {
			return false
		}
		for _, branch := range stage.Branches {
			if !walk(branch, stage, yield) {
				return false
			}
		}
		feeder = stage
	}
	return true
}

// Stage is an element and its properties.
type Stage struct {
	// Name is unique within the pipeline, and by default the element's.
	Name    string
	Element property.Element
	// Values are applied in order, so a later one wins. Of those that read ${row.x}, WithRow sets the real ones.
	Values []property.Value
	// Branches are set for a tee, which ends its list.
	Branches [][]Stage
	// Place is file:line:column.
	Place string

	named bool
	fills []fill
	// unknown marks a stage whose element was not found, and faulty one that lacks a
	// value that was refused. Neither leaves the loader.
	unknown, faulty bool
}

// Value returns what a property is set to, or its default.
func (s Stage) Value(name string) string {
	for _, value := range slices.Backward(s.Values) {
		if value.Name == name {
			return value.Text
		}
	}
	spec, _ := s.Element.Property(name)
	return spec.Default
}

// Shown returns the values that are set, once each and without their secrets.
func (s Stage) Shown() []property.Value {
	var shown []property.Value
	for _, name := range s.setNames() {
		spec, _ := s.Element.Property(name)
		shown = append(shown, property.Value{Name: name, Text: spec.Redact(s.Written(name))})
	}
	return shown
}

func (s Stage) setNames() (names []string) {
	for _, value := range s.Values {
		if !slices.Contains(names, value.Name) {
			names = append(names, value.Name)
		}
	}
	for _, f := range s.fills {
		if !slices.Contains(names, f.spec.Name) {
			names = append(names, f.spec.Name)
		}
	}
	return names
}

// Overrides are the command line's changes to a config.
type Overrides struct {
	// Inputs replace those of every pipeline that takes inputs.
	Inputs []string
	// Vars are NAME=VALUE, and Sets [PIPELINE/]STAGE.PROPERTY=VALUE.
	Vars, Sets []string
	Backend    string
}

// OutputVariable is the variable that names the output folder.
const OutputVariable = "output"

// Load reads and checks a config. Its error has a line for every problem. The catalog
// is framepipe's own elements; GStreamer is started if the config needs others.
func Load(path string, catalog []property.Element, overrides Overrides) (*Config, error) {
	text, err := Read(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, text, catalog, overrides)
}

// Parse is Load for text that has been read. The path goes into places, and is where
// relative inputs start.
func Parse(path string, text []byte, catalog []property.Element, overrides Overrides) (*Config, error) {
	root, err := parseYAML(path, text)
	if err != nil {
		return nil, err
	}
	l := &loader{path: path, catalog: catalog}
	config := l.config(root, overrides)
	for i := range config.Pipelines {
		p := &config.Pipelines[i]
		for stage := range p.All() {
			stage.standInForCounts()
		}
		l.checkPipeline(p.awaitingRows())
		l.checkClips(p)
		if columns := p.Columns(); columns != nil && p.startsWithStockSource() {
			l.report(p.Place, fmt.Errorf("%s reads a table of inputs, which only a pipeline that starts with nvdecsrc has", columnReference(columns[0])))
		}
	}
	l.checkPools(config)
	if err := l.err(); err != nil {
		return nil, err
	}
	return config, nil
}

// CheckInputs reports the pipelines that have nothing to work on.
func (c *Config) CheckInputs() error {
	var problems []error
	for _, p := range c.Pipelines {
		if p.TakesInputs() && len(p.Inputs) == 0 {
			problems = append(problems, fmt.Errorf("%s: the pipeline %q has no inputs; list some, or name them on the command line", p.Place, p.Name))
		}
	}
	return errors.Join(problems...)
}
