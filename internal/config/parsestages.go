package config

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/framepipe/framepipe/internal/address"
	"github.com/framepipe/framepipe/internal/config/document"
	"github.com/framepipe/framepipe/internal/property"
)

const maxStages = 1000

func (l *loader) stages(node *yaml.Node, notAList string) (stages []Stage) {
	for _, item := range l.List(node, notAList) {
		l.stageCount++
		if l.stageCount > maxStages {
			l.Refuse(item, fmt.Sprintf("a config may have at most %d stages; split it", maxStages))
		}
		if l.Stopped {
			break
		}
		stages = append(stages, l.stage(item))
	}
	return stages
}

// stage reads "element" or "element: body". The stage's name may stand beside the
// element or among its properties.
func (l *loader) stage(node *yaml.Node) Stage {
	stage := Stage{Place: l.Place(node), unknown: true}
	key, body := l.splitStage(node, &stage)
	if key == nil {
		return stage
	}
	stage.Place = l.Place(key)
	if !l.findElement(&stage, key.Value) {
		return stage
	}
	before := l.Reports
	switch element := stage.Element; {
	case element.Name == Tee:
		stage.Branches = l.branches(key, body)
	case element.Name == Caps && document.IsNull(body):
		l.ReportAt(key, "caps needs a value, as in 'caps: video/x-raw,format=RGB'")
	case element.Name == Caps:
		l.property(&stage, document.Entry{Key: key, Value: body})
	default:
		for _, e := range l.Mapping(body, "the properties of "+key.Value) {
			l.property(&stage, e)
		}
	}
	stage.invalid = l.Reports > before
	return stage
}

// findElement gives a stage its element, or reports that there is none.
func (l *loader) findElement(stage *Stage, name string) bool {
	element, err := FindElement(l.catalog, name)
	stage.Element, stage.unknown = element, err != nil
	if err != nil {
		l.Report(stage.Place, err)
		stage.Element = property.Element{Name: name}
	}
	return err == nil
}

// splitStage returns no key if the node does not have the form of a stage.
func (l *loader) splitStage(node *yaml.Node, stage *Stage) (key, body *yaml.Node) {
	if document.Target(node).Kind == yaml.ScalarNode && !document.IsNull(node) {
		return document.Target(node), &yaml.Node{Tag: "!!null"}
	}
	var entries []document.Entry
	if document.Target(node).Kind == yaml.MappingNode {
		entries = l.Mapping(node, "a stage")
	}
	if i := slices.IndexFunc(entries, func(e document.Entry) bool { return e.Key.Value == "name" }); i >= 0 {
		l.property(stage, entries[i])
		entries = slices.Delete(entries, i, i+1)
	}
	if len(entries) != 1 {
		l.ReportAt(node, "a stage is one element, with its properties indented below it or in braces")
		return nil, nil
	}
	return entries[0].Key, entries[0].Value
}

func (l *loader) branches(key, body *yaml.Node) (branches [][]Stage) {
	const form = "a tee holds a list of branches, and each branch is a list of stages: start a branch with '- - '"
	if document.IsNull(body) || document.Target(body).Kind == yaml.SequenceNode && len(document.Target(body).Content) == 0 {
		l.ReportAt(key, "the tee has no branches; start each with '- - ', indented below it")
		return nil
	}
	for _, item := range l.List(body, form) {
		before := l.Reports
		if branch := l.stages(item, form); len(branch) > 0 {
			branches = append(branches, branch)
		} else if l.Reports == before {
			l.ReportAt(item, "the branch is empty; give it stages that end in a sink, or remove it")
		}
	}
	return branches
}

func (l *loader) property(stage *Stage, e document.Entry) {
	if e.Key.Value == "name" {
		stage.Name, stage.named = l.text(e.Value, "name")
		return
	}
	spec, err := findProperty(stage.Element, e.Key.Value)
	if err != nil {
		l.Report(l.Place(e.Key), err)
	} else if text, ok := l.value(e.Value, spec); ok {
		l.set(stage, spec, text, l.Place(e.Value))
	}
}

// value is a property's text, which for a comma list may be written as a YAML list, and
// for pairs as a mapping.
func (l *loader) value(node *yaml.Node, spec property.Spec) (string, bool) {
	if spec.IsMap && document.Target(node).Kind == yaml.MappingNode {
		return l.pairs(node, spec)
	}
	if !spec.IsList || document.Target(node).Kind != yaml.SequenceNode {
		return l.expanded(node, spec.Name, spec.IsTemplate)
	}
	var items []string
	for _, item := range document.Target(node).Content {
		text, ok := l.expanded(item, "an item of "+spec.Name, false)
		if !ok {
			return "", false
		}
		items = append(items, text)
	}
	if items == nil {
		l.ReportAt(node, spec.Name+" is an empty list")
	}
	return strings.Join(items, ","), items != nil
}

func (l *loader) pairs(node *yaml.Node, spec property.Spec) (string, bool) {
	before := l.Reports
	var pairs []string
	for _, e := range l.Mapping(node, spec.Name) {
		value, ok := l.expanded(e.Value, fmt.Sprintf("%s's %s", spec.Name, e.Key.Value), false)
		if ok && (strings.ContainsAny(e.Key.Value, ",="+columnMark) || strings.Contains(value, ",")) {
			l.ReportAt(e.Key, "a key of "+spec.Name+" cannot have a comma or = in it, nor a value a comma")
		}
		pairs = append(pairs, e.Key.Value+"="+value)
	}
	return strings.Join(pairs, ","), l.Reports == before
}

func (l *loader) set(stage *Stage, spec property.Spec, text, place string) {
	if err := stage.set(spec, text); err != nil {
		stage.invalid = true
		l.Report(place, err)
	}
}

// explainValue adds the nearest choice to a parser's error, and takes out any secret.
func explainValue(spec property.Spec, text string, err error) error {
	shown := address.RedactProperty(spec.Name, text)
	if shown != text {
		if quoted := strconv.Quote(text); strings.Contains(err.Error(), quoted) {
			return errors.New(strings.ReplaceAll(err.Error(), quoted, strconv.Quote(shown)))
		}
		// The error may quote a part of the value, and a part cannot be recognised as a secret.
		_, err = spec.Parse(shown)
		if err == nil || shown == address.Hidden {
			return fmt.Errorf("%s cannot be %q", spec.Name, shown)
		}
	}
	if near, found := document.Nearest(text, spec.Choices); found && len(text) > 3 {
		return fmt.Errorf("%w; did you mean %q?", err, near)
	}
	return err
}
