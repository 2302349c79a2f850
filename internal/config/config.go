// Package config turns a YAML file and the command line's changes to it into a
// checked description of pipelines.
package config

import (
	"errors"
	"fmt"
	"iter"

	"github.com/framepipe/framepipe/internal/config/document"
	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/property"
)

// Config is a checked config.
type Config struct {
	// Output is the folder or s3:// URL that ${output} names, if the config or a --set uses it.
	Output    string
	Pipelines []Pipeline
}

// Pipeline is the stages that each input goes through, in the order of the flow.
type Pipeline struct {
	Name   string
	Inputs []inputs.Entry
	Stages []Stage
	// Place is file:line:column.
	Place string

	inputsPlace   string
	startsFromRow bool
	// catalog is kept for the checks that WithRow makes.
	catalog []property.Element
}

// TakesInputs reports whether the pipeline starts with a source that ReadsInputs, and not with one that finds its own frames.
func (p *Pipeline) TakesInputs() bool { return len(p.Stages) > 0 && p.Stages[0].ReadsInputs() }

// All yields every stage, including those in branches, together with the first of its
// Feeders, which is nil for a source. A stage comes after all of its feeders.
func (p *Pipeline) All() iter.Seq2[*Stage, *Stage] {
	return func(yield func(stage, upstream *Stage) bool) { walk(p.Stages, nil, yield) }
}

func walk(stages []Stage, tee *Stage, yield func(stage, upstream *Stage) bool) bool {
	for i := range stages {
		stage, upstream := &stages[i], tee
		if links := stage.FedBy(); links != nil && links[0].Back <= i {
			upstream = &stages[i-links[0].Back]
		}
		if !yield(stage, upstream) {
			return false
		}
		for _, branch := range stage.Branches {
			if !walk(branch, stage, yield) {
				return false
			}
		}
	}
	return true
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
	text, err := document.Read(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, text, catalog, overrides)
}

// Parse is Load for text that has been read. The path is used in messages, and relative
// inputs start at its folder.
func Parse(path string, text []byte, catalog []property.Element, overrides Overrides) (*Config, error) {
	root, err := document.Parse(path, text)
	if err != nil {
		return nil, err
	}
	l := &loader{Reader: document.Reader{Path: path, Text: text}, catalog: catalog}
	config := l.config(root, overrides)
	for i := range config.Pipelines {
		p := &config.Pipelines[i]
		for stage := range p.All() {
			stage.addPlaceholderCounts()
		}
		l.checkPipeline(p)
		l.checkClips(p)
		l.checkShots(p)
		l.checkOwnCameras(p)
		l.checkStockInputs(p)
	}
	l.checkSharedShards(config)
	if err := l.Err(); err != nil {
		return nil, err
	}
	return config, nil
}

// CheckInputs reports the pipelines that have nothing to work on.
func (c *Config) CheckInputs() error {
	var problems []error
	for _, p := range c.Pipelines {
		if p.ListsInputs() && len(p.Inputs) == 0 {
			problems = append(problems, fmt.Errorf("%s: the pipeline %q has no inputs; list some, or name them on the command line", p.Place, p.Name))
		}
	}
	return errors.Join(problems...)
}
