package sink

import (
	"fmt"
	"slices"

	"github.com/framepipe/framepipe/internal/convert"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/output/shard"
)

// shape is what all the frames of an array or of a raw stream have in common.
type shape struct {
	// like is a frame without its data.
	like shard.Frame
	// pixels is the format and any type, as in "RGB uint8".
	pixels string
	// video has no Format for a tensor, which cannot be converted.
	video frame.Video
}

func (s *shape) String() string {
	return fmt.Sprintf("%dx%d %s", s.like.Width, s.like.Height, s.pixels)
}

// shape returns nil for encoded frames, which say their own size.
func (r *reader) shape() *shape {
	switch {
	case r.raw != nil:
		return &shape{r.like, r.format, r.raw.Video}
	case r.dtype != "":
		return &shape{like: r.like, pixels: r.format + " " + r.dtype}
	}
	return nil
}

// keepShape has the reader fit frames of another shape into that of the input's first.
func (s *sink) keepShape() error {
	own := s.reader.shape()
	if !s.oneShape || own == nil {
		return nil
	}
	if s.first == nil {
		s.first = own
		if s.series != nil && !s.rehearsal {
			kept, _ := s.series.shapes.LoadOrStore(s.name, own)
			s.first = kept.(*shape)
		}
	}
	if own.String() == s.first.String() {
		return nil
	}
	in, out := own.video, s.first.video
	if in.Format == nil || !slices.Contains(convert.OutputFormats, out.Format) {
		return fmt.Errorf("the frames change from %s to %s, but %s keeps one shape; put colorconv right before framesink", s.first, own, s.location)
	}
	if !s.warned {
		s.element.Warn(convert.PaddingWarning(out.Shape, in.Shape))
	}
	in.Color, out.Color = in.Color.Resolve(in.Shape), out.Color.Resolve(out.Shape)
	s.reader.fit = convert.New(convert.Spec{In: in, Out: out, Fit: convert.Pad, Background: convert.White})
	s.reader.like, s.warned = s.first.like, true
	return in.Color.Matrix.Check()
}

// Stream is an input's raw frames on standard output.
type Stream struct {
	Pipeline, Sink string
	// Input is the input's name, and Shape its frames' size and format.
	Input, Shape string
}

// JoinStream refuses an input whose frames differ in shape from those that its sink has
// written for another. A reader of raw frames could not tell where they change.
func (r *Run) JoinStream(next Stream) error {
	stored, _ := r.streams.LoadOrStore([2]string{next.Pipeline, next.Sink}, next)
	if first := stored.(Stream); first.Shape != next.Shape {
		return fmt.Errorf("its frames are %s, but standard output has those of %s, which are %s; set colorconv's width and height, or run the inputs apart",
			next.Shape, first.Input, first.Shape)
	}
	return nil
}

// admit is called for each frame, and checks the first of an input.
func (s *sink) admit(id frame.Identity) error {
	if s.admitted {
		return nil
	}
	s.admitted = true
	if s.first == nil { // a stream whose caps are those of the last one need not send them
		if err := s.keepShape(); err != nil {
			return err
		}
	}
	if s.first == nil || s.kind != Stdout || s.rehearsal {
		return nil
	}
	join := s.run.JoinStream
	if s.job != nil && s.job.JoinStream != nil {
		join = s.job.JoinStream
	}
	return join(Stream{Pipeline: s.element.PipelineName(), Sink: s.name, Input: id.Name, Shape: s.first.String()})
}
