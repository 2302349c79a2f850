// Package config turns a YAML file and the command line's changes to it into a
// checked description of pipelines.
package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"regexp"
	"slices"
	"strconv"

	"gopkg.in/yaml.v3"

	"github.com/framepipe/framepipe/internal/property"
)

// Config is a checked config.
type Config struct {
	// Output is the folder that ${output} names, if the config uses it.
	Output    string
	Pipelines []Pipeline
}

// Pipeline is a chain of stages that each input goes through.
type Pipeline struct {
	Name string
	// Inputs are files and folders, relative to the working directory.
	Inputs []string
	Stages []Stage
	// Place is file:line:column.
	Place string
}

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
	// Values are applied in order, so a later one wins.
	Values []property.Value
	// Branches are set for a tee, which ends its list.
	Branches [][]Stage
	// Place is file:line:column.
	Place string

	named bool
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

// Overrides are the command line's changes to a config.
type Overrides struct {
	// Inputs replace every pipeline's.
	Inputs []string
	// Vars are NAME=VALUE, and Sets STAGE.PROPERTY=VALUE.
	Vars, Sets []string
	Backend    string
}

// OutputVariable is the variable that names the output folder.
const OutputVariable = "output"

const maxFileSize = 4 << 20

// Load reads and checks a config. Its error has a line for every problem.
func Load(path string, catalog []property.Element, overrides Overrides) (*Config, error) {
	root, err := read(path)
	if err != nil {
		return nil, err
	}
	l := &loader{path: path, catalog: catalog}
	config := l.config(root, overrides)
	l.override(config, overrides)
	if len(l.problems) == 0 { // or a misspelt stage would be reported twice
		l.checkChains(config)
	}
	if len(l.problems) > 0 {
		return nil, errors.Join(l.problems...)
	}
	return config, nil
}

var syntaxError = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

func read(path string) (*yaml.Node, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxFileSize {
		return nil, fmt.Errorf("%s: a config may be at most %d MB", path, maxFileSize>>20)
	}
	var document, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	if err = decoder.Decode(&document); err == nil {
		err = decoder.Decode(&second)
	}
	if err == nil && second.Content[0].Tag != "!!null" {
		return nil, fmt.Errorf("%s:%d: a config is one YAML document; put every pipeline under the first one's pipelines", path, second.Line)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		prefix := syntaxError.FindStringSubmatch(err.Error())
		if prefix == nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		line, _ := strconv.Atoi(prefix[1])
		problem := err.Error()[len(prefix[0]):]
		if bytes.Contains(text, []byte("\n\t")) {
			problem += "; indent with spaces, not tabs"
		}
		return nil, fmt.Errorf("%s:%d: not valid YAML: %s", path, cmp.Or(line, 1), problem)
	}
	if len(document.Content) == 0 {
		return nil, fmt.Errorf("%s:1: the config is empty", path)
	}
	return document.Content[0], nil
}
