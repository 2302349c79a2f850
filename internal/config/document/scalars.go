package document

import (
	"bytes"
	"fmt"
	"slices"
	"unicode"
	"unicode/utf8"

	"gopkg.in/yaml.v3"
)

// Places returns a function that gives the file:line:column of an offset in a scalar's value. YAML
// folds lines and removes quotes, so each character is found as the next of its kind in the Text.
func (r *Reader) Places(node *yaml.Node) func(offset int) string {
	node = Target(node)
	if r.lines == nil {
		r.lines = slices.Collect(bytes.Lines(r.Text))
	}
	type place struct{ line, column int }
	next, rest := place{node.Line, node.Column}, []rune(nil)
	if node.Line <= len(r.lines) && node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) == 0 {
		rest = bytes.Runes(r.lines[node.Line-1])
		if node.Anchor != "" {
			next.column += len("&") + utf8.RuneCountInString(node.Anchor)
		}
		rest = rest[min(next.column-1, len(rest)):]
	}
	places := make([]place, len(node.Value)+1)
	last := next
	for offset, wanted := range node.Value {
		for found := unicode.IsSpace(wanted); !found && (len(rest) > 0 || next.line < len(r.lines)); {
			if len(rest) == 0 {
				rest, next = bytes.Runes(r.lines[next.line]), place{next.line + 1, 1}
			}
			if found = rest[0] == wanted; found {
				last = next
			}
			rest, next.column = rest[1:], next.column+1
		}
		places[offset] = last
	}
	places[len(node.Value)] = last
	return func(offset int) string {
		return fmt.Sprintf("%s:%d:%d", r.Path, places[offset].line, places[offset].column)
	}
}
