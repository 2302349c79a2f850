package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/framepipe/framepipe/internal/address"
	"github.com/framepipe/framepipe/internal/property"
)

// loader walks a config's nodes, and goes on past problems to find them all.
type loader struct {
	problems
	path       string
	catalog    []property.Element
	variables  variables
	stageCount int
}

func (l *loader) place(node *yaml.Node) string {
	return fmt.Sprintf("%s:%d:%d", l.path, node.Line, node.Column)
}

func (l *loader) reportAt(node *yaml.Node, problem string) {
	l.report(l.place(node), errors.New(problem))
}

// refuse reports a limit that was passed, and ends the walk.
func (l *loader) refuse(node *yaml.Node, problem string) {
	l.reportAt(node, problem)
	l.stopped = true
}

// target follows an alias.
func target(node *yaml.Node) *yaml.Node { return cmp.Or(node.Alias, node) }

func isNull(node *yaml.Node) bool { return target(node).Tag == "!!null" }

// expect follows an alias and checks the node's kind. An empty value will do for
// a mapping or a list.
func (l *loader) expect(at *yaml.Node, kind yaml.Kind, problem string) (*yaml.Node, bool) {
	node := target(at)
	if empty := isNull(node); empty && kind != yaml.ScalarNode || !empty && node.Kind == kind {
		return node, !l.stopped
	}
	l.reportAt(at, problem)
	return node, false
}

type entry struct{ key, value *yaml.Node }

// mapping returns a mapping's own entries, and then those that << merges in.
func (l *loader) mapping(node *yaml.Node, what string) (entries []entry) {
	node, ok := l.expect(node, yaml.MappingNode, what+" must be a mapping, such as {key: value}")
	if !ok {
		return nil
	}
	var merged []entry
	seen := map[string]bool{}
	for pair := range slices.Chunk(node.Content, 2) {
		switch key := target(pair[0]); {
		case key.Kind != yaml.ScalarNode:
			l.reportAt(pair[0], "a key must be a word; put text that starts with { or [ in quotes")
		case key.Tag == "!!merge":
			merged = append(merged, l.merge(pair[1])...)
		case seen[key.Value]:
			l.reportAt(pair[0], fmt.Sprintf("%q is given twice; remove one", address.Redact(key.Value)))
		default:
			seen[key.Value], entries = true, append(entries, entry{key, pair[1]})
		}
	}
	for _, e := range merged {
		if !seen[e.key.Value] {
			seen[e.key.Value], entries = true, append(entries, e)
		}
	}
	return entries
}

func (l *loader) merge(node *yaml.Node) (entries []entry) {
	sources := []*yaml.Node{node}
	if target(node).Kind == yaml.SequenceNode {
		sources = target(node).Content
	}
	for _, source := range sources {
		entries = append(entries, l.mapping(source, "what << merges")...)
	}
	return entries
}

// ExtensionPrefix starts a key that is ignored, and so can hold anchors.
const ExtensionPrefix = "x-"

// fields reads a mapping that may have only those keys.
func (l *loader) fields(node *yaml.Node, what string, keys ...string) map[string]*yaml.Node {
	values := map[string]*yaml.Node{}
	for _, e := range l.mapping(node, what) {
		if slices.Contains(keys, e.key.Value) {
			values[e.key.Value] = e.value
		} else if !strings.HasPrefix(e.key.Value, ExtensionPrefix) && !l.stopped {
			l.report(l.place(e.key), unknown("key", e.key.Value, keys, ""))
		}
	}
	return values
}

func (l *loader) list(node *yaml.Node, problem string) []*yaml.Node {
	node, ok := l.expect(node, yaml.SequenceNode, problem)
	if !ok {
		return nil
	}
	return node.Content
}

func (l *loader) scalar(node *yaml.Node, what string) (string, bool) {
	node, ok := l.expect(node, yaml.ScalarNode, what+" needs a single value; put text that starts with { or [ in quotes")
	return node.Value, ok
}

// text is like expanded, but refuses ${row.x}.
func (l *loader) text(node *yaml.Node, what string) (string, bool) {
	text, ok := l.expanded(node, what, false)
	if ok && readsRow(text) {
		l.report(l.place(node), errNoRowHere)
		return "", false
	}
	return text, ok
}

// expanded returns a scalar with its variables expanded.
func (l *loader) expanded(node *yaml.Node, what string, isTemplate bool) (string, bool) {
	text, ok := l.scalar(node, what)
	if !ok {
		return "", false
	}
	text, err := l.variables.expand(text, isTemplate)
	if err != nil {
		l.report(l.place(node), err)
		l.stopped = l.stopped || errors.Is(err, errTooMuchText)
	}
	return text, err == nil
}
