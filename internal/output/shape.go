package output

import (
	"fmt"

	"github.com/framepipe/framepipe/internal/frame"
)

// Shape is what all the raw frames of an array or of standard output must have in common.
type Shape struct {
	// Like is such a frame, without its identity and data.
	Like Frame
	// Video describes the pixels. It has no Format for a tensor.
	Video frame.Video
}

// String gives the size and format, as in "640x480 RGB".
func (s *Shape) String() string {
	text := fmt.Sprintf("%dx%d %s", s.Like.Width, s.Like.Height, s.Like.Format)
	if s.Video.Format == nil {
		text += " " + s.Like.Array.DType.String()
	}
	return text
}

// KeepsShape reports whether all raw frames of an input must have one Shape. A Receiver is told
// the size of each frame, so its frames may differ.
func (s *Sink) KeepsShape() bool {
	return s.kind == Array || s.kind == Stdout && s.job.Receiver == nil
}

// FirstShape returns the shape to which frames must be fitted, given that of the input's first frame
// in this sink. A live input keeps its shape when an edit replaces the sink.
func (s *Sink) FirstShape(own *Shape) *Shape {
	if s.job.Live == nil || s.job.Rehearsal {
		return own
	}
	return s.job.Live.shapes.keep(s.stage.Name, own)
}

// JoinStream is called before an input's first raw frame. It refuses a shape that differs from
// that of the frames on standard output so far.
func (s *Sink) JoinStream(input string, shape *Shape) error {
	if s.kind != Stdout || s.job.Rehearsal {
		return nil
	}
	return s.job.JoinStream(Stream{Pipeline: s.stage.Pipeline, Sink: s.stage.Name, Input: input, Shape: shape.String()})
}
