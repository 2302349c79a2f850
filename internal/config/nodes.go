package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"gopkg.in/yaml.v3"

	"github.com/framepipe/framepipe/internal/property"
)

// loader walks a config's nodes, and goes on past problems to find them all.
type loader struct {
	path      string
	catalog   []property.Element
	variables variables
	problems  []error
	visited   int
}

// maxNodes bounds the walk, which aliases could make far longer than the file.
const maxNodes = 2_000_000

func (l *loader) place(node *yaml.Node) string {
	return fmt.Sprintf("%s:%d:%d", l.path, node.Line, node.Column)
}

func (l *loader) report(place string, problem error) {
	if l.visited <= maxNodes {
		l.problems = append(l.problems, fmt.Errorf("%s: %w", place, problem))
	}
}

func (l *loader) reportAt(node *yaml.Node, problem string) {
	l.report(l.place(node), errors.New(problem))
}

// expect follows an alias and checks the node's kind. An empty value will do for
// a mapping or a list.
func (l *loader) expect(node *yaml.Node, kind yaml.Kind, problem string) (*yaml.Node, bool) {
	at := node
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if cost := 1 + len(node.Content); l.visited+cost > maxNodes {
		l.reportAt(at, "the config is too large once its aliases are expanded")
		l.visited = maxNodes + 1
		return node, false
	}
	l.visited += 1 + len(node.Content)
	if empty := node.Tag == "!!null"; empty && kind != yaml.ScalarNode || !empty && node.Kind == kind {
		return node, true
	}
	l.reportAt(at, problem)
	return node, false
}

type entry struct{ key, value *yaml.Node }

func (l *loader) mapping(node *yaml.Node, what string) (entries []entry) {
	node, ok := l.expect(node, yaml.MappingNode, what+" must be a mapping, such as {key: value}")
	if !ok {
		return nil
	}
	seen := map[string]bool{}
	for pair := range slices.Chunk(node.Content, 2) {
		if key := pair[0]; seen[key.Value] {
			l.reportAt(key, fmt.Sprintf("%q is given twice", key.Value))
		} else {
			seen[key.Value], entries = true, append(entries, entry{key, pair[1]})
		}
	}
	return entries
}

// fields is mapping for a fixed set of keys.
func (l *loader) fields(node *yaml.Node, what string, keys ...string) map[string]*yaml.Node {
	values := map[string]*yaml.Node{}
	for _, e := range l.mapping(node, what) {
		if values[e.key.Value] = e.value; !slices.Contains(keys, e.key.Value) {
			l.report(l.place(e.key), unknown("key", e.key.Value, keys))
		}
	}
	return values
}

func (l *loader) list(node *yaml.Node, what string) []*yaml.Node {
	node, ok := l.expect(node, yaml.SequenceNode, what+" must be a list")
	if !ok {
		return nil
	}
	return node.Content
}

func (l *loader) scalar(node *yaml.Node, what string) (string, bool) {
	node, ok := l.expect(node, yaml.ScalarNode, what+" needs a single value; put text that starts with { or [ in quotes")
	return node.Value, ok
}

// text is scalar with the variables expanded.
func (l *loader) text(node *yaml.Node, what string, isTemplate bool) (string, bool) {
	text, ok := l.scalar(node, what)
	if !ok {
		return "", false
	}
	text, err := l.variables.expand(text, isTemplate)
	if err != nil {
		l.report(l.place(node), err)
	}
	return text, err == nil
}

// unknown names the nearest valid word, or all of them if none is near.
func unknown(what, word string, valid []string) error {
	if len(valid) == 0 {
		return fmt.Errorf("unknown %s %q", what, word)
	}
	distance := func(other string) int { return levenshtein.ComputeDistance(strings.ToLower(word), other) }
	nearest := slices.MinFunc(valid, func(a, b string) int { return distance(a) - distance(b) })
	if distance(nearest) <= max(2, len(nearest)/3) {
		return fmt.Errorf("unknown %s %q; did you mean %q?", what, word, nearest)
	}
	return fmt.Errorf("unknown %s %q; the choices are %s", what, word, strings.Join(valid, ", "))
}
