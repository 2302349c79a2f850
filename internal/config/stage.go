package config

import (
	"slices"
	"strings"

	"github.com/framepipe/framepipe/internal/property"
)

// Stage is an element and its properties.
type Stage struct {
	// Name is unique within the pipeline, and by default the element's.
	Name    string
	Element property.Element
	// Values are applied in order, so a later one wins. WithRow adds those that read ${row.x}.
	Values []property.Value
	// Branches are set for a tee whose branches stay apart. No later stage of its list is fed by it.
	Branches [][]Stage
	// A stage is fed by the one before it, through any pads that fit, unless it has Links or is
	// Unfed, as every source but the first is. Only a launch description gives such stages.
	Links []Link
	Unfed bool
	// OwnInput is set for a source that Decodes a location of its own, and not the pipeline's inputs.
	OwnInput bool
	// Place is file:line:column.
	Place string

	named, launched bool
	rowValues       []rowValue
	// unknown is set if the element was not found, and invalid if one of its values was
	// refused. A config that loads has no such stage.
	unknown, invalid bool
}

// IsNamed reports whether the config gives the stage its name.
func (s Stage) IsNamed() bool { return s.named }

// Value returns what a property is set to, or its default.
func (s Stage) Value(name string) string {
	for _, value := range slices.Backward(s.Values) {
		if value.Name == name {
			return value.Text
		}
	}
	spec, _ := s.Element.Property(name)
	return spec.Default
}

// Shown returns the values that are set, once each and without their secrets.
func (s Stage) Shown() []property.Value {
	var shown []property.Value
	for _, name := range s.setNames() {
		spec, _ := s.Element.Property(name)
		shown = append(shown, property.Value{Name: name, Text: spec.Redact(s.Written(name))})
	}
	return shown
}

// setNames lists the properties that the stage sets, in order.
func (s Stage) setNames() (names []string) {
	for _, value := range s.Values {
		names = appendNew(names, value.Name)
	}
	for _, f := range s.rowValues {
		names = appendNew(names, f.spec.Name)
	}
	return names
}

func appendNew(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// Sets reports whether the config gives the property a value.
func (s Stage) Sets(name string) bool { return slices.Contains(s.setNames(), name) }

// Written is like Value, but shows any ${row.x} as the config wrote it.
func (s Stage) Written(name string) string {
	if f, found := s.rowValueOf(name); found {
		return f.with(columnReference)
	}
	return s.Value(name)
}

// marked is like Value, but has a columnMark on both sides of any column's name.
func (s Stage) marked(name string) string {
	if f, found := s.rowValueOf(name); found {
		return strings.Join(f.parts, columnMark)
	}
	return s.Value(name)
}

// set parses a property's text, in which the variables have been expanded.
func (s *Stage) set(spec property.Spec, text string) error {
	if readsRow(text) {
		return s.setFromRow(spec, text)
	}
	if s.fromRow(spec.Name) {
		s.unset(spec.Name)
	}
	parsed, err := spec.Parse(text)
	if err != nil {
		return explainValue(spec, text, err)
	}
	s.Values = append(s.Values, property.Value{Name: spec.Name, Text: parsed})
	return nil
}

func (s *Stage) unset(name string) {
	s.Values = slices.DeleteFunc(s.Values, func(v property.Value) bool { return v.Name == name })
	s.rowValues = slices.DeleteFunc(s.rowValues, func(f rowValue) bool { return f.spec.Name == name })
}

// Rewrite changes the text of a property. A ${row.x} that the change leaves in place is still filled in.
func (s *Stage) Rewrite(name string, change func(text string) string) error {
	spec, _ := s.Element.Property(name)
	text := change(s.marked(name))
	s.unset(name)
	return s.set(spec, text)
}
