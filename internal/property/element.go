package property

import "slices"

// Element is what can be known of an element without making one.
type Element struct {
	Name, Summary string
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
	// Check refuses values that do not go together, or with the incoming media type,
	// which is AnyMedia where it is not known.
	Check func(values []Value, incoming string) error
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
