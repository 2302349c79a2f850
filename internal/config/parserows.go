package config

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/framepipe/framepipe/internal/config/document"
	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/inputs/table"
)

// inlineRow reads an input that is written as a mapping. It gives no entry for one with a mistake.
func (l *loader) inlineRow(node *yaml.Node) []inputs.Entry {
	before, written := l.Reports, &table.Inline{File: l.Path, Line: node.Line}
	for _, e := range l.Mapping(node, "a row") {
		written.Columns, written.Values = append(written.Columns, e.Key.Value), append(written.Values, l.cell(e.Value))
	}
	if l.Reports > before || l.Stopped {
		return nil
	}
	// What the pipeline needs of the row is not known until the command line has been applied.
	row, err := written.Row(table.Needs{NameWillDo: true})
	if err != nil {
		l.Report(l.Place(node), errors.Unwrap(err))
		return nil
	}
	return []inputs.Entry{{Location: l.besideConfig(row.Path()), Row: written}}
}

// cell returns a value as compact JSON. A number that JSON writes otherwise, such as 007, stays text.
func (l *loader) cell(node *yaml.Node) string {
	var parts []string
	switch target := document.Target(node); {
	case document.IsNull(node):
		return "null"
	case target.Kind == yaml.SequenceNode:
		for _, item := range target.Content {
			parts = append(parts, l.cell(item))
		}
		return "[" + strings.Join(parts, ",") + "]"
	case target.Kind == yaml.MappingNode:
		for _, e := range l.Mapping(node, "a cell") {
			parts = append(parts, table.Quote(e.Key.Value)+":"+l.cell(e.Value))
		}
		return "{" + strings.Join(parts, ",") + "}"
	case slices.Contains([]string{"!!int", "!!float", "!!bool"}, target.Tag) && json.Valid([]byte(target.Value)):
		return strings.TrimSpace(target.Value)
	}
	text, _ := l.text(node, "a cell")
	return table.Quote(text)
}
