package config

import (
	"strings"

	"github.com/framepipe/framepipe/internal/property"
)

// Rewrite changes the text of a property. A ${row.x} that the change leaves in place is still filled in.
func (s *Stage) Rewrite(name string, change func(text string) string) error {
	text := s.Value(name)
	if f, found := s.fillOf(name); found {
		text = strings.Join(f.parts, columnMark)
	}
	spec, _ := s.Element.Property(name)
	if text = change(text); readsRow(text) {
		return s.setFill(spec, text)
	}
	parsed, err := spec.Parse(text)
	if err == nil {
		s.unset(name)
		s.Values = append(s.Values, property.Value{Name: name, Text: parsed})
	}
	return err
}
