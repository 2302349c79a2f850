package records

import "github.com/framepipe/framepipe/internal/inputs"

// Names is index.Names.
type Names interface {
	Pipeline(name string, locations []Location, taken func(name string) bool) Text
	Sources() map[string]string
	Known(pipeline Text, listed []*inputs.Input) []inputs.Known
}
