// Package frameselect is the element that measures frames, and chooses among them by what they show. The work is done by package scene.
package frameselect

import (
	"slices"

	"github.com/framepipe/framepipe/internal/convert"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/gst/element"
	"github.com/framepipe/framepipe/internal/gst/media"
	"github.com/framepipe/framepipe/internal/gst/selector"
)

// Class defines the element.
var Class = &element.Class[settings]{
	Name: "frameselect", Title: "Frame selector", Category: "Filter/Analyzer/Video",
	Summary:   "Measures frames, finds shots and motion, and drops duplicate, black or blurred frames",
	Advice:    "It costs less with fewer frames, as from nvdecsrc's fps.",
	Table:     table,
	Caps:      caps,
	Criteria:  settings.parsed,
	Base:      selector.Base,
	NewWorker: func(e *element.Instance, s settings) element.Worker { return selector.Start(e, s.parsed(), s.Request) },
}

// caps list colorconv's formats in its own order, so that it chooses as it would without this element.
func caps(settings) (takes, gives string) {
	first := append(slices.Clone(convert.OutputFormats), frame.Gray16, frame.Gray16BE)
	others := slices.DeleteFunc(slices.Clone(frame.Formats), func(f *frame.Format) bool { return slices.Contains(first, f) })
	both := media.RawCaps(append(first, others...)...)
	return both, both
}
