package document

import (
	"errors"
	"fmt"
	"strings"

	"gopkg.in/yaml.v3"
)

// MaxFileSize is the most bytes that a config may have.
const MaxFileSize = 4 << 20

// MaxAddedText is how many bytes aliases may add to a config. Variables may add as many again.
const MaxAddedText = 16 << 20

const maxDepth, maxAddedNodes = 32, 250_000

var errTooDeep = fmt.Errorf("the config is nested more than %d deep; flatten it", maxDepth)

// extent is the size of a node once its aliases are expanded.
type extent struct{ depth, nodes, text int }

// sizer measures a document without expanding it: an anchor comes before its aliases,
// so each node is visited once.
type sizer struct {
	anchors map[*yaml.Node]extent
	added   extent
	at      *yaml.Node
}

// checkLimits makes it safe to walk the document through its aliases.
func checkLimits(root *yaml.Node) (at *yaml.Node, err error) {
	s := &sizer{anchors: map[*yaml.Node]extent{}}
	_, err = s.measure(root, 0)
	return s.at, err
}

func (s *sizer) measure(node *yaml.Node, above int) (extent, error) {
	s.at = node
	if node.Kind == yaml.AliasNode {
		return s.alias(node, above)
	}
	if node.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(node.Tag, "!!") {
		return extent{}, errors.New("a config has no YAML tags; put text that starts with ! in quotes")
	}
	size := extent{nodes: 1, text: len(node.Value)}
	if node.Kind != yaml.ScalarNode {
		size.depth = 1
		if above == maxDepth {
			return size, errTooDeep
		}
	}
	for _, child := range node.Content {
		inner, err := s.measure(child, above+1)
		if err != nil {
			return size, err
		}
		size = extent{max(size.depth, inner.depth+1), size.nodes + inner.nodes, size.text + inner.text}
	}
	if node.Anchor != "" {
		s.anchors[node] = size
	}
	return size, nil
}

func (s *sizer) alias(node *yaml.Node, above int) (extent, error) {
	size, closed := s.anchors[node.Alias]
	s.added.nodes += size.nodes
	s.added.text += size.text
	switch {
	case !closed:
		return size, errors.New("this alias is inside its own anchor, so the config is nested without end; remove it")
	case above+size.depth > maxDepth:
		return size, errTooDeep
	case s.added.nodes > maxAddedNodes || s.added.text > MaxAddedText:
		return size, fmt.Errorf("the config is too large once its aliases are expanded; they may add %d values and %d MB", maxAddedNodes, MaxAddedText>>20)
	}
	return size, nil
}
