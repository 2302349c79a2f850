package property

import "github.com/framepipe/framepipe/internal/backend"

// Table is all the properties of an element whose settings are an S.
type Table[S any] struct {
	Defaults   S
	Properties []Property[S]
	// Check, if set, refuses values that do not go together.
	Check func(S) error
}

// Value is a property's name and a value that its Spec has parsed.
type Value struct{ Name, Text string }

// Specs describes the properties, in order.
func (t *Table[S]) Specs() []Spec {
	specs := make([]Spec, len(t.Properties))
	for i, p := range t.Properties {
		specs[i] = p.Spec
		specs[i].Default = p.Get(&t.Defaults)
	}
	return specs
}

// Validate checks every property of the settings, and then the whole.
func (t *Table[S]) Validate(settings S) error {
	for _, p := range t.Properties {
		if _, err := p.Parse(p.Get(&settings)); err != nil {
			return err
		}
	}
	if t.Check == nil {
		return nil
	}
	return t.Check(settings)
}

// Apply returns the defaults with those values set. It passes over a value that is not in the
// table, such as num-buffers, which belongs to the element's GStreamer base class.
func (t *Table[S]) Apply(values []Value) S {
	settings := t.Defaults
	for _, value := range values {
		for _, p := range t.Properties {
			if p.Name == value.Name {
				p.Set(&settings, value.Text)
			}
		}
	}
	return settings
}

// The properties that the runner sets. A source that reads inputs must have the first three,
// and Backend declares the other two.
const (
	SourceLocation = "location"
	SourceName     = "input-name"
	SourceThreads  = "cpu-threads"
	BackendChoice  = "backend"
	BackendDevice  = "device"
)

// Backend declares the two properties of a stage that can run on a GPU.
func Backend[S any](request func(*S) *backend.Request) []Property[S] {
	var choices []Choice[backend.Choice]
	for choice, name := range backend.Names {
		choices = append(choices, Choice[backend.Choice]{name, backend.Choice(choice)})
	}
	return []Property[S]{
		Enum(BackendChoice, "Where the stage runs: auto uses the GPU if it can, gpu fails if it cannot", choices,
			func(s *S) *backend.Choice { return &request(s).Choice }).As(Tuning),
		Int(BackendDevice, "Which GPU, counted from 0", 0, 255, func(s *S) *int { return &request(s).Device }).As(Tuning),
	}
}
