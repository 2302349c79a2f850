package property

import (
	"slices"

	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/scene/criteria"
	"github.com/framepipe/framepipe/internal/source"
	"github.com/framepipe/framepipe/internal/transform"
)

// Element is what can be known of an element without making one.
type Element struct {
	Name, Summary string
	// Advice tells a user how to make the stage cheaper. Stock elements have none.
	Advice string
	// Stock is set for an element that is not one of framepipe's.
	Stock bool
	// Factory is the name that GStreamer makes it by.
	Factory string
	// Category is GStreamer's, such as "Codec/Decoder/Video".
	Category string
	// Takes and Gives are media types, such as "image/jpeg". A source takes none,
	// a sink gives none, and AnyMedia stands for more than one.
	Takes, Gives string
	Properties   []Spec
	// Unsettable says, for each property that is left out of Properties, why.
	Unsettable map[string]string
	// Check refuses values that do not go together, or with the incoming frames.
	Check func(values []Value, incoming Media) error
	// Media is what one of framepipe's elements gives with those values.
	Media func(values []Value) Media
	// SourceSettings is set for a source that reads the pipeline's inputs.
	SourceSettings func(values []Value) source.Settings
	// TransformSettings is set for the filter that converts through package transform.
	TransformSettings func(values []Value) transform.Settings
	// Criteria is set for the filter that measures and chooses frames through package scene.
	Criteria func(values []Value) criteria.Settings
	// OutputSettings is set for a sink that writes through package output.
	OutputSettings func(values []Value) output.Settings
}

// Media is what is known of frames before there are any.
type Media struct {
	// Type is a media type, or AnyMedia where it is not known.
	Type string
	// Uint16 says that they are surely arrays of that type.
	Uint16 bool
}

// Prefix makes an element's name one that no other plugin uses.
const Prefix = "fp"

// AnyMedia stands for every media type.
const AnyMedia = "ANY"

// Property returns the property with that name.
func (e Element) Property(name string) (Spec, bool) {
	i := slices.IndexFunc(e.Properties, func(s Spec) bool { return s.Name == name })
	if i < 0 {
		return Spec{}, false
	}
	return e.Properties[i], true
}
