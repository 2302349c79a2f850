package config

import (
	"errors"
	"slices"
	"strings"

	"github.com/framepipe/framepipe/internal/output/rolling"
	"github.com/framepipe/framepipe/internal/property"
)

// The stock sinks whose location is a template.
const (
	FileSink      = "filesink"
	MultiFileSink = "multifilesink"
	SplitMuxSink  = "splitmuxsink"
)

func writesFiles(element property.Element) bool {
	return element.Stock && slices.Contains([]string{FileSink, MultiFileSink, SplitMuxSink}, element.Factory)
}

// withTemplate returns a stock file sink whose location is checked as a template.
func withTemplate(element property.Element) property.Element {
	element.Properties = slices.Clone(element.Properties)
	for i := range element.Properties {
		if spec := &element.Properties[i]; spec.Name == "location" {
			spec.IsTemplate, spec.Help = true, spec.Help+". It may have {name} and {utc}, and its folders are made"
			spec.Stock = &property.Stock{Parse: func(text string) (string, error) {
				_, err := rolling.ParseRecording(text, element.Factory != FileSink, "")
				return text, err
			}}
		}
	}
	element.Check = func(values []property.Value, _ property.Media) error {
		stage := &Stage{Element: element, Values: values}
		if recording := stage.Recording(""); recording != nil && stage.IsRing() && (recording.IsDated() || !recording.IsNumbered()) {
			return errors.New("max-files works by using a file's name again, so the location needs a number such as %05d, and no {utc}")
		}
		return nil
	}
	return element
}

// Recording returns the files that a stock sink writes for an input, or nil for any other stage.
func (s *Stage) Recording(name string) *rolling.Recording {
	if !writesFiles(s.Element) {
		return nil
	}
	recording, err := rolling.ParseRecording(s.Value("location"), s.Element.Factory != FileSink, name)
	if err != nil { // no location is set, which the sink itself reports
		return nil
	}
	return recording
}

// IsRecorded reports whether a stock sink's files go into the records, as framesink's do. That needs
// {name} in the location, no time in it, and a sink that neither overwrites nor appends to its files.
func (s *Stage) IsRecorded() bool {
	files := s.Recording("name")
	return files != nil && strings.Contains(s.Written("location"), "{name}") && !files.IsDated() && !s.HasOwnSink() && !s.IsRing() &&
		s.Value("append") != "true" && (s.Element.Factory == FileSink || files.IsNumbered())
}

// HasOwnSink reports whether a splitmuxsink hands its location to another element than filesink.
func (s *Stage) HasOwnSink() bool {
	factory := s.Value("sink-factory")
	return factory != "" && factory != FileSink
}

// IsRing reports whether a splitmuxsink reuses a fixed number of files in turn.
func (s *Stage) IsRing() bool {
	files := s.Value("max-files")
	return s.Element.Factory == SplitMuxSink && files != "" && files != "0"
}
