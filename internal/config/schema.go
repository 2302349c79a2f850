package config

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/framepipe/framepipe/internal/property"
)

func (l *loader) config(root *yaml.Node, overrides Overrides) *Config {
	fields := l.fields(root, "a config", "version", "vars", "pipelines")
	if node := fields["version"]; node != nil {
		if version, ok := l.scalar(node, "version"); ok && version != "1" {
			l.reportAt(node, fmt.Sprintf("version %s is not known; this release reads version 1", version))
		}
	}
	l.variables = variables{}
	if node := fields["vars"]; node != nil {
		for _, e := range l.mapping(node, "vars") {
			text, _ := l.scalar(e.value, e.key.Value)
			l.variables[e.key.Value] = &variable{text: text, expanded: map[bool]string{}}
		}
	}
	undeclared := l.giveVariables(overrides.Vars)

	config := &Config{}
	if node := fields["pipelines"]; node != nil {
		for _, e := range l.mapping(node, "pipelines") {
			config.Pipelines = append(config.Pipelines, l.pipeline(e))
		}
	}
	if len(config.Pipelines) == 0 && len(l.problems) == 0 {
		l.reportAt(root, "the config has no pipelines")
	}
	if output := l.variables[OutputVariable]; output != nil && output.used {
		config.Output, _ = l.variables.lookup(OutputVariable, false)
	}
	for _, name := range undeclared {
		if !l.variables[name].used && len(l.problems) == 0 {
			l.report(l.path, fmt.Errorf("the command line sets ${%s}, which the config does not use", name))
		}
	}
	return config
}

// giveVariables returns the names that the config does not declare.
func (l *loader) giveVariables(assignments []string) (undeclared []string) {
	for _, assignment := range assignments {
		name, text, found := strings.Cut(assignment, "=")
		if !found {
			l.report("--var "+assignment, errors.New("write it as NAME=VALUE"))
			continue
		}
		if l.variables[name] == nil {
			undeclared = append(undeclared, name)
		}
		l.variables[name] = &variable{text: text, given: true}
	}
	return undeclared
}

func (l *loader) pipeline(e entry) Pipeline {
	p := Pipeline{Name: e.key.Value, Place: l.place(e.key)}
	fields := l.fields(e.value, "a pipeline", "inputs", "stages")
	if node := fields["inputs"]; node != nil {
		p.Inputs = l.inputs(node)
	}
	if node := fields["stages"]; node != nil {
		for _, item := range l.list(node, "stages") {
			if stage, ok := l.stage(item); ok {
				p.Stages = append(p.Stages, stage)
			}
		}
	}
	l.nameStages(p.Stages)
	return p
}

func (l *loader) inputs(node *yaml.Node) (paths []string) {
	items := []*yaml.Node{node}
	if node.Kind != yaml.ScalarNode || node.Tag == "!!null" {
		items = l.list(node, "inputs")
	}
	for _, item := range items {
		path, ok := l.text(item, "an input", false)
		if ok && !filepath.IsAbs(path) {
			path = filepath.Join(filepath.Dir(l.path), path)
		}
		paths = append(paths, path)
	}
	return paths
}

// stage reads "element" or "element: {properties}". The stage's name may stand
// among the properties or beside the element.
func (l *loader) stage(node *yaml.Node) (stage Stage, ok bool) {
	key, properties := node, []entry(nil)
	if node.Kind == yaml.AliasNode {
		key = node.Alias
	}
	if key.Kind != yaml.ScalarNode {
		entries := l.mapping(node, "a stage")
		if i := slices.IndexFunc(entries, func(e entry) bool { return e.key.Value == "name" }); i >= 0 {
			properties = []entry{entries[i]}
			entries = slices.Delete(entries, i, i+1)
		}
		if len(entries) != 1 {
			l.reportAt(node, "a stage is one element, with its properties indented below it or in braces")
			return stage, false
		}
		key = entries[0].key
		properties = append(properties, l.mapping(entries[0].value, "the properties of "+key.Value)...)
	}
	stage.Place = l.place(key)
	if stage.Element, ok = l.element(key); !ok {
		return stage, false
	}
	for _, e := range properties {
		l.property(&stage, e)
	}
	return stage, true
}

func (l *loader) element(key *yaml.Node) (property.Element, bool) {
	var names []string
	for _, element := range l.catalog {
		if element.Name == key.Value || property.Prefix+element.Name == key.Value {
			return element, true
		}
		names = append(names, element.Name)
	}
	l.report(l.place(key), unknown("element", key.Value, names))
	return property.Element{}, false
}

func (l *loader) property(stage *Stage, e entry) {
	if e.key.Value == "name" {
		stage.Name, stage.named = l.text(e.value, "name", false)
		return
	}
	spec, err := stage.spec(e.key.Value)
	if err != nil {
		l.report(l.place(e.key), err)
	} else if text, ok := l.value(e.value, spec); ok {
		l.set(stage, spec, text, l.place(e.value))
	}
}

// value is a property's text, which for a comma list may be written as a YAML list.
func (l *loader) value(node *yaml.Node, spec property.Spec) (string, bool) {
	if !spec.IsList || cmp.Or(node.Alias, node).Kind != yaml.SequenceNode {
		return l.text(node, spec.Name, spec.IsTemplate)
	}
	var items []string
	for _, item := range l.list(node, spec.Name) {
		text, ok := l.text(item, "an item of "+spec.Name, false)
		if !ok {
			return "", false
		}
		items = append(items, text)
	}
	if items == nil {
		l.reportAt(node, spec.Name+" is an empty list")
	}
	return strings.Join(items, ","), items != nil
}

// runnerSets are the source's properties that the runner sets for each input.
var runnerSets = []string{"location", "input-name"}

func (s *Stage) spec(name string) (property.Spec, error) {
	if s.Element.Takes == "" && slices.Contains(runnerSets, name) {
		return property.Spec{}, fmt.Errorf("%s's %s comes from each input; list the file under inputs, or on the command line", s.Element.Name, name)
	}
	spec, found := s.Element.Property(name)
	if found {
		return spec, nil
	}
	var names []string
	for _, spec := range s.Element.Properties {
		names = append(names, spec.Name)
	}
	return spec, unknown(s.Element.Name+" property", name, names)
}

func (l *loader) set(stage *Stage, spec property.Spec, text, place string) {
	text, err := spec.Parse(text)
	if err != nil {
		l.report(place, err)
		return
	}
	stage.Values = append(stage.Values, property.Value{Name: spec.Name, Text: text})
}

// nameStages calls an unnamed stage after its element, numbering any repeats.
func (l *loader) nameStages(stages []Stage) {
	taken := map[string]bool{}
	for _, stage := range stages {
		if stage.named && (taken[stage.Name] || stage.Name == "") {
			l.report(stage.Place, fmt.Errorf("the stage name %q is empty or used twice", stage.Name))
		}
		taken[stage.Name] = true
	}
	for i := range stages {
		if stage := &stages[i]; !stage.named {
			for stage.Name = stage.Element.Name; taken[stage.Name]; {
				stage.Name = fmt.Sprintf("%s-%d", stage.Name, i+1)
			}
			taken[stage.Name] = true
		}
	}
}
