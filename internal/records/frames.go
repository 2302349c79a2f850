package records

import (
	"cmp"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/output"
)

// NewFrame returns what the manifest says of a frame.
func NewFrame(e output.Entry) Frame {
	f := Frame{
		Frame: e.Frame, Time: frame.Seconds(e.Time), Width: e.Width, Height: e.Height, PixelAspect: e.PixelAspect.UnlessSquare(), Geometry: e.Geometry,
		Path: Text(cmp.Or(e.Path, output.StdoutPath)), Sink: e.Sink, Member: Text(e.Member),
	}
	if e.Measured {
		f.Measures = new(e.Measures)
	}
	if e.Requested {
		f.RequestedTime = new(frame.Seconds(e.RequestedTime))
	}
	if e.Clipped {
		f.Clip = new(e.Clip)
	}
	if e.Row >= 0 {
		f.Row = new(e.Row)
	}
	return f
}
