package config

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/framepipe/framepipe/internal/output/template"
	"github.com/framepipe/framepipe/internal/property"
)

const (
	rowPrefix = "row."
	// columnMark stands on both sides of a column's name in expanded text. No value can hold one itself.
	columnMark = "\x00"
	// placeholder takes a cell's place in a template until there is a row.
	placeholder = "row"
)

// rowValue is a property's value that has ${row.x} in it.
type rowValue struct {
	spec property.Spec
	// parts alternates between plain text and column names, and begins and ends with text.
	parts []string
	// implied is set where a column such as start applies without the config mentioning it.
	implied bool
}

func readsRow(expanded string) bool { return strings.Contains(expanded, columnMark) }

func markColumn(column string) (string, error) {
	column = strings.ToLower(strings.TrimSpace(column))
	if column == "" {
		return "", errors.New("${row.} lacks a column's name, as in ${row.start}")
	}
	return columnMark + column + columnMark, nil
}

// with returns the value with each column replaced.
func (f rowValue) with(cell func(column string) string) string {
	parts := slices.Clone(f.parts)
	for i := 1; i < len(parts); i += 2 {
		parts[i] = cell(parts[i])
	}
	return strings.Join(parts, "")
}

func (f rowValue) columns() (columns []string) {
	for i := 1; i < len(f.parts); i += 2 {
		columns = append(columns, f.parts[i])
	}
	return columns
}

func columnReference(column string) string { return "${" + rowPrefix + column + "}" }

func (f rowValue) withPlaceholders() string {
	return f.with(func(string) string { return placeholder })
}

func (s Stage) rowValueOf(name string) (rowValue, bool) {
	if i := slices.IndexFunc(s.rowValues, func(f rowValue) bool { return f.spec.Name == name }); i >= 0 {
		return s.rowValues[i], true
	}
	return rowValue{}, false
}

// WithCellsAs returns a property with the same text in place of each ${row.x}, and whether it has any.
func (s Stage) WithCellsAs(name, text string) (value string, hasCells bool) {
	if f, found := s.rowValueOf(name); found {
		return f.with(func(string) string { return text }), true
	}
	return s.Value(name), false
}

func (s Stage) fromRow(name string) bool {
	_, found := s.rowValueOf(name)
	return found
}

// setFromRow leaves the property at its default until there is a row. A template gets
// a value, since its extension decides what the stage takes.
func (s *Stage) setFromRow(spec property.Spec, expanded string) error {
	if spec.Effect == property.DecidesLive {
		return fmt.Errorf("%s decides whether the inputs are live, so it cannot come from a row; give those that need it a pipeline of their own", spec.Name)
	}
	f := rowValue{spec: spec, parts: strings.Split(expanded, columnMark)}
	s.unset(spec.Name)
	s.rowValues = append(s.rowValues, f)
	if !spec.IsTemplate {
		return nil
	}
	for i, part := range f.parts {
		if bare := strings.ReplaceAll(part, "{{", ""); i < len(f.parts)-1 && strings.LastIndex(bare, "{") > strings.LastIndex(bare, "}") {
			return fmt.Errorf("%s: a cell is plain text, so %s cannot stand inside a field's braces", spec.Name, columnReference(f.parts[i+1]))
		}
	}
	parsed, err := spec.Parse(f.withPlaceholders())
	if err == nil {
		s.Values = append(s.Values, property.Value{Name: spec.Name, Text: parsed})
	}
	return err
}

// addPlaceholderCounts sets a number that comes from the row to 1 if another property needs it, as
// clip-stride needs clip-length. The stage's values are then consistent before there is a row.
func (s *Stage) addPlaceholderCounts() {
	for _, f := range s.rowValues {
		if f.spec.Kind != property.KindInt {
			continue
		}
		if err := s.Element.Check(s.Values, unknownFlow.Media); err != nil && strings.Contains(err.Error(), f.spec.Name) {
			s.Values = append(s.Values, property.Value{Name: f.spec.Name, Text: "1"})
		}
	}
}

// waitsForRow reports whether an error mentions a property that a row has yet to fill in,
// as "seed needs count" may. WithRow checks the stage again.
func (s *Stage) waitsForRow(err error) bool {
	return slices.ContainsFunc(s.rowValues, func(f rowValue) bool {
		hasExtension := f.spec.IsTemplate && strings.Contains(f.parts[len(f.parts)-1], ".")
		return !hasExtension && regexp.MustCompile(`\b`+regexp.QuoteMeta(f.spec.Name)+`\b`).MatchString(err.Error())
	})
}

// clone copies the stages, but shares their values with the original.
func (p *Pipeline) clone() *Pipeline {
	clone := *p
	clone.Stages = cloneStages(p.Stages)
	return &clone
}

func cloneStages(stages []Stage) []Stage {
	stages = slices.Clone(stages)
	for i := range stages {
		stages[i].Branches = slices.Clone(stages[i].Branches)
		for j, branch := range stages[i].Branches {
			stages[i].Branches[j] = cloneStages(branch)
		}
	}
	return stages
}

func escapeIf(isTemplate bool, text string) string {
	if isTemplate && strings.ContainsAny(text, "{}") {
		return template.Escape(text)
	}
	return text
}
