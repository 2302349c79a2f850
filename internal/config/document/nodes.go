package document

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/framepipe/framepipe/internal/address"
)

// Reader walks a document's nodes. It notes each problem and goes on, so that all are found in one pass.
type Reader struct {
	// Path is the document's file, and Text is what that holds.
	Path string
	Text []byte
	// Reports counts the problems, including repeats of one, which aliases cause.
	Reports int
	// Stopped is set once there is no point in looking further.
	Stopped bool

	found []problem
	lines [][]byte
}

// Place returns a node's file:line:column.
func (r *Reader) Place(node *yaml.Node) string {
	return fmt.Sprintf("%s:%d:%d", r.Path, node.Line, node.Column)
}

// ReportAt notes a problem with a node.
func (r *Reader) ReportAt(node *yaml.Node, problem string) {
	r.Report(r.Place(node), errors.New(problem))
}

// Refuse reports a limit that was passed, and ends the walk.
func (r *Reader) Refuse(node *yaml.Node, problem string) {
	r.ReportAt(node, problem)
	r.Stopped = true
}

// Target follows an alias.
func Target(node *yaml.Node) *yaml.Node { return cmp.Or(node.Alias, node) }

// IsNull reports whether a node, or what it is an alias of, is empty.
func IsNull(node *yaml.Node) bool { return Target(node).Tag == "!!null" }

// expect follows an alias and checks the node's kind. An empty value will do for
// a mapping or a list.
func (r *Reader) expect(at *yaml.Node, kind yaml.Kind, problem string) (*yaml.Node, bool) {
	node := Target(at)
	if empty := IsNull(node); empty && kind != yaml.ScalarNode || !empty && node.Kind == kind {
		return node, !r.Stopped
	}
	r.ReportAt(at, problem)
	return node, false
}

// Entry is a key of a mapping, and its value.
type Entry struct{ Key, Value *yaml.Node }

// Mapping returns a mapping's own entries, and then those that << merges in.
func (r *Reader) Mapping(node *yaml.Node, what string) (entries []Entry) {
	node, ok := r.expect(node, yaml.MappingNode, what+" must be a mapping, such as {key: value}")
	if !ok {
		return nil
	}
	var merged []Entry
	seen := map[string]bool{}
	for pair := range slices.Chunk(node.Content, 2) {
		switch key := Target(pair[0]); {
		case key.Kind != yaml.ScalarNode:
			r.ReportAt(pair[0], "a key must be a word; put text that starts with { or [ in quotes")
		case key.Tag == "!!merge":
			merged = append(merged, r.merge(pair[1])...)
		case seen[key.Value]:
			r.ReportAt(pair[0], fmt.Sprintf("%q is given twice; remove one", address.Redact(key.Value)))
		default:
			seen[key.Value], entries = true, append(entries, Entry{Key: key, Value: pair[1]})
		}
	}
	for _, e := range merged {
		if !seen[e.Key.Value] {
			seen[e.Key.Value], entries = true, append(entries, e)
		}
	}
	return entries
}

func (r *Reader) merge(node *yaml.Node) (entries []Entry) {
	sources := []*yaml.Node{node}
	if Target(node).Kind == yaml.SequenceNode {
		sources = Target(node).Content
	}
	for _, source := range sources {
		entries = append(entries, r.Mapping(source, "what << merges")...)
	}
	return entries
}

// ExtensionPrefix starts a key that is ignored, and so can hold anchors.
const ExtensionPrefix = "x-"

// Fields reads a mapping that may have only those keys.
func (r *Reader) Fields(node *yaml.Node, what string, keys ...string) map[string]*yaml.Node {
	values := map[string]*yaml.Node{}
	for _, e := range r.Mapping(node, what) {
		if slices.Contains(keys, e.Key.Value) {
			values[e.Key.Value] = e.Value
		} else if !strings.HasPrefix(e.Key.Value, ExtensionPrefix) && !r.Stopped {
			r.Report(r.Place(e.Key), Unknown("key", e.Key.Value, keys, ""))
		}
	}
	return values
}

// List returns the items of a list, or reports the problem if the node is none.
func (r *Reader) List(node *yaml.Node, problem string) []*yaml.Node {
	node, ok := r.expect(node, yaml.SequenceNode, problem)
	if !ok {
		return nil
	}
	return node.Content
}

// Scalar returns the text of a single value.
func (r *Reader) Scalar(node *yaml.Node, what string) (string, bool) {
	node, ok := r.expect(node, yaml.ScalarNode, what+" needs a single value; put text that starts with { or [ in quotes")
	return node.Value, ok
}
