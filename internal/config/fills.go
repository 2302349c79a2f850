package config

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/property"
)

const (
	rowPrefix = "row."
	// columnMark stands on both sides of a column's name in expanded text. No value can hold one itself.
	columnMark = "\x00"
	// standIn takes a cell's place in a template until there is a row.
	standIn = "row"
)

// fill is a property's value that has ${row.x} in it.
type fill struct {
	spec property.Spec
	// parts are text and columns by turns, from text to text.
	parts []string
	// implied is set for a row's bound, which the config does not mention.
	implied bool
}

func readsRow(expanded string) bool { return strings.Contains(expanded, columnMark) }

func markColumn(column string) (string, error) {
	if column = strings.ToLower(strings.TrimSpace(column)); column == "" {
		return "", errors.New("${row.} lacks a column's name, as in ${row.start}")
	}
	return columnMark + column + columnMark, nil
}

// with returns the value with each column replaced.
func (f fill) with(cell func(column string) string) string {
	var out strings.Builder
	for i, part := range f.parts {
		if i%2 == 1 {
			part = cell(part)
		}
		out.WriteString(part)
	}
	return out.String()
}

func (f fill) columns() (columns []string) {
	for i := 1; i < len(f.parts); i += 2 {
		columns = append(columns, f.parts[i])
	}
	return columns
}

func columnReference(column string) string { return "${" + rowPrefix + column + "}" }

func (f fill) written() string { return f.with(columnReference) }

func (f fill) withStandIns() string { return f.with(func(string) string { return standIn }) }

func (s Stage) fillOf(name string) (fill, bool) {
	if i := slices.IndexFunc(s.fills, func(f fill) bool { return f.spec.Name == name }); i >= 0 {
		return s.fills[i], true
	}
	return fill{}, false
}

// Written is Value, with any ${row.x} as it is.
func (s Stage) Written(name string) string {
	if f, found := s.fillOf(name); found {
		return f.written()
	}
	return s.Value(name)
}

func (s *Stage) unset(name string) {
	s.Values = slices.DeleteFunc(s.Values, func(v property.Value) bool { return v.Name == name })
	s.fills = slices.DeleteFunc(s.fills, func(f fill) bool { return f.spec.Name == name })
}

// setFill leaves the property at its default until there is a row. A template gets
// a value, since its extension decides what the stage takes.
func (s *Stage) setFill(spec property.Spec, expanded string) error {
	if readsInputs(s.Element) && (spec.Name == "realtime" || spec.Name == "loop") {
		return fmt.Errorf("%s decides whether the inputs are live, so it cannot come from a row; give those that need it a pipeline of their own", spec.Name)
	}
	f := fill{spec: spec, parts: strings.Split(expanded, columnMark)}
	s.unset(spec.Name)
	s.fills = append(s.fills, f)
	if !spec.IsTemplate {
		return nil
	}
	for i, part := range f.parts {
		if bare := strings.ReplaceAll(part, "{{", ""); i < len(f.parts)-1 && strings.LastIndex(bare, "{") > strings.LastIndex(bare, "}") {
			return fmt.Errorf("%s: a cell is plain text, so %s cannot stand inside a field's braces", spec.Name, columnReference(f.parts[i+1]))
		}
	}
	parsed, err := spec.Parse(f.withStandIns())
	if err == nil {
		s.Values = append(s.Values, property.Value{Name: spec.Name, Text: parsed})
	}
	return err
}

// standInForCounts gives a 1 to a number from the row that another property needs, as
// clip-stride does clip-length, so that the stage's values go together for all who read them.
func (s *Stage) standInForCounts() {
	for _, f := range s.fills {
		if f.spec.Kind != property.KindInt {
			continue
		}
		if err := s.Element.Check(s.Values, unknownFlow.Media); err != nil && strings.Contains(err.Error(), f.spec.Name) {
			s.Values = append(s.Values, property.Value{Name: f.spec.Name, Text: "1"})
		}
	}
}

// awaitingRows returns a copy to check before there is a row. A stage's objections that
// name a property from the row, such as "seed needs count", wait for WithRow.
func (p *Pipeline) awaitingRows() *Pipeline {
	awaiting := p.clone()
	for stage := range awaiting.All() {
		var open []string
		for _, f := range stage.fills {
			if !f.spec.IsTemplate || !strings.Contains(f.parts[len(f.parts)-1], ".") {
				open = append(open, regexp.QuoteMeta(f.spec.Name))
			}
		}
		if open == nil {
			continue
		}
		check, mentioned := stage.Element.Check, regexp.MustCompile(`\b(`+strings.Join(open, "|")+`)\b`)
		stage.Element.Check = func(values []property.Value, incoming property.Media) error {
			if err := check(values, incoming); err != nil && !mentioned.MatchString(err.Error()) {
				return err
			}
			return nil
		}
	}
	return awaiting
}

// clone shares the stages' values with the original.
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
		return output.Escape(text)
	}
	return text
}
