package config

import (
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/gst/element"
	"github.com/framepipe/framepipe/internal/gst/media"
	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/property"
	"github.com/framepipe/framepipe/internal/source"
)

// ReadsInputs reports whether the stage is a source that reads the pipeline's inputs.
func (s Stage) ReadsInputs() bool { return s.Decodes() && !s.OwnInput }

// Decodes reports whether the stage is a source that reads through package source.
func (s Stage) Decodes() bool { return s.Element.SourceSettings != nil }

// Source returns the settings of a stage that Decodes, and zero settings for any other.
func (s Stage) Source() source.Settings {
	if !s.Decodes() {
		return source.Settings{}
	}
	return s.Element.SourceSettings(s.Values)
}

// WritesFrames reports whether the stage is a sink that writes through package output.
func (s Stage) WritesFrames() bool { return s.Element.OutputSettings != nil }

// Output returns the settings of a stage that WritesFrames, and zero settings for any other.
func (s Stage) Output() output.Settings {
	if !s.WritesFrames() {
		return output.Settings{}
	}
	return s.Element.OutputSettings(s.Values)
}

// Outputs yields each stage that WritesFrames, with its settings.
func (p *Pipeline) Outputs() iter.Seq2[*Stage, output.Settings] {
	return func(yield func(*Stage, output.Settings) bool) {
		for stage := range p.All() {
			if stage.WritesFrames() && !yield(stage, stage.Output()) {
				return
			}
		}
	}
}

// IsSink reports whether the stage is any sink, stock or not.
func (s Stage) IsSink() bool { return s.Element.Gives == "" }

// IsEncoder reports whether the stage is any encoder, stock or not.
func (s Stage) IsEncoder() bool { return strings.Contains(s.Element.Category, "Encoder") }

// GivesFloats reports whether the stage makes tensors of floats.
func (s Stage) GivesFloats() bool {
	if s.Element.Media == nil {
		return false
	}
	given := s.Element.Media(s.Values)
	return given.Type == media.Tensor && !given.Uint16
}

// Backend returns where the stage is asked to run, if it is one that can use a GPU.
func (s Stage) Backend() (request backend.Request, has bool) {
	if _, found := s.Element.Property(property.BackendChoice); !found || s.Element.Stock {
		return request, false
	}
	request.Choice = backend.Choice(slices.Index(backend.Names, s.Value(property.BackendChoice)))
	request.Device, _ = strconv.Atoi(s.Value(property.BackendDevice))
	return request, true
}

// HasDevice reports whether a stage with a Backend has been told which GPU to use.
func (s Stage) HasDevice() bool { return s.Sets(property.BackendDevice) }

// SetDevice tells a stage with a Backend which GPU to use.
func (s *Stage) SetDevice(device int) {
	s.Values = append(slices.Clip(s.Values), property.Value{Name: property.BackendDevice, Text: strconv.Itoa(device)})
}

// ForInput returns a copy of a source that reads that input, with that share of the cores unless
// the config gives another. A stage that does not read inputs stays as it is.
func (s Stage) ForInput(location, name string, cpuThreads int) Stage {
	if s.ReadsInputs() {
		s.Values = append([]property.Value{
			{Name: property.SourceLocation, Text: location},
			{Name: property.SourceName, Text: name},
			{Name: property.SourceThreads, Text: strconv.Itoa(cpuThreads)},
		}, s.Values...)
	}
	return s
}

// ForInput returns a copy whose source reads that input.
func (p *Pipeline) ForInput(location, name string, cpuThreads int) *Pipeline {
	clone := p.clone()
	clone.Stages[0] = clone.Stages[0].ForInput(location, name, cpuThreads)
	return clone
}

// Portable returns a copy of stages that gob can send to another process. It leaves out
// most of each element's description, which Restore puts back for our own elements.
func Portable(stages []Stage) []Stage {
	light := Pipeline{Stages: cloneStages(stages)}
	for stage := range light.All() {
		stage.Element.Summary, stage.Element.Advice, stage.Element.Properties, stage.Element.Unsettable = "", "", nil, nil
	}
	return light.Stages
}

// Restore completes Portable stages in place. The elements must have been registered in this process.
func Restore(stages []Stage) {
	for stage := range (&Pipeline{Stages: stages}).All() {
		if described, ours := element.Registered(stage.Element.Factory); ours {
			stage.Element = described
		}
	}
}
