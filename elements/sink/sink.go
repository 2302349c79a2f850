// Package sink is framesink, the element that writes frames to files, arrays, shards or standard output.
// It turns buffers into frames, and package output stores them.
package sink

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/framepipe/framepipe/internal/convert"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/gst/element"
	"github.com/framepipe/framepipe/internal/gst/media"
	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/output/png"
	"github.com/framepipe/framepipe/internal/property"
	"github.com/framepipe/framepipe/internal/transform"
)

// Class defines the element.
var Class = &element.Class[settings]{
	Name: "framesink", Title: "Frame file sink", Category: "Sink/File",
	Summary:        "Writes frames as files, NumPy arrays, WebDataset shards or standard output",
	Advice:         "Shards make fewer files, and smaller frames fewer bytes.",
	Table:          table,
	Caps:           settings.caps,
	CheckInput:     func(s settings, in property.Media) error { return checkMedia(s.parse(), in) },
	OutputSettings: settings.parse,
	NewSink:        open,
}

type sink struct {
	*output.Sink
	element *element.Instance
	reader  reader
	// toPNG says that 16-bit arrays are stored as PNG files.
	toPNG bool
	png   png.Encoder
	// posts says that each file gets a message, which needs its buffer's timing.
	posts bool
	// mapped says that the buffers' mappings can be trusted.
	mapped bool

	// shape is the shape to which the input's raw frames are fitted, if the output keeps one.
	shape *output.Shape
	// started is set once the input has given a frame, and warned once a frame had to be fitted.
	started, warned bool

	// input, fromLive and arrivals make up an identity for a buffer that has none.
	input    frame.Input
	fromLive bool
	arrivals int64
}

func open(e *element.Instance, s settings) (element.Sink, error) {
	stage := output.Stage{Pipeline: e.PipelineName(), Name: e.Name(), Warn: e.Warn, InBackground: e.InBackground}
	if s.postMessages {
		index := s.firstNumber
		stage.Stored = func(frames []output.Stored) {
			e.PostFile(index, frames[len(frames)-1])
			index++
		}
	}
	out, err := output.Open(s.parse(), e.Host().Job, stage)
	if err != nil {
		return nil, err
	}
	e.KeepOneShape(out.KeepsShape())
	return &sink{Sink: out, element: e, toPNG: out.Location.Extension() == pngExtension, posts: s.postMessages}, nil
}

func (s *sink) NewInput() { s.shape, s.started, s.warned = nil, false, false }

func (s *sink) SetCaps(caps media.Caps) error {
	unreadable := s.reader.setCaps(caps)
	s.mapped = !s.element.MayHaveMoved()
	kind, like := s.Kind(), s.reader.like
	in := property.Media{Type: caps.MediaType(), Uint16: like.Array.DType == frame.Uint16}
	if err := cmp.Or(checkMedia(s.Settings, in), unreadable); err != nil {
		return err
	}
	if (kind.IsArray() || kind.IsTar()) && like.Extension == "" && like.Array.Format == nil {
		return fmt.Errorf("an array holds RGB, BGR, RGBP, GRAY8 or GRAY16, but the frames are %s; put colorconv before framesink", s.reader.describeRaw())
	}
	if err := s.CheckSidecars(cmp.Or(like.Extension, ".npy")); err != nil && kind.IsTar() {
		return err
	}
	return s.keepShape()
}

// keepShape has the reader fit frames of another shape into the shape of the input's first frame.
func (s *sink) keepShape() error {
	own := s.reader.shape()
	if !s.KeepsShape() || own == nil {
		return nil
	}
	if s.shape == nil {
		s.shape = s.FirstShape(own)
	}
	if own.String() == s.shape.String() {
		return nil
	}
	in, out := own.Video, s.shape.Video
	if in.Format == nil || !slices.Contains(convert.OutputFormats, out.Format) {
		return fmt.Errorf("the frames change from %s to %s, but %s keeps one shape; put colorconv right before framesink", s.shape, own, s.Location)
	}
	fit, err := transform.PadInto(in, out)
	if err != nil {
		return err
	} else if !s.warned {
		s.element.Warn(fit.Warning)
	}
	s.reader.fit, s.reader.like, s.warned = fit, s.shape.Like, true
	return nil
}

func (s *sink) Write(buffer media.Buffer) error {
	id, identified := s.identify(buffer)
	if !s.started {
		if err := s.startInput(id.Name); err != nil {
			return err
		}
	}
	err := s.reader.read(buffer, func(f output.Frame) error {
		f.Identity, f.Unidentified, f.FromLive = id, !identified, s.fromLive
		if s.mapped {
			f.Mapping = s.reader.mapping(buffer)
		}
		if s.posts {
			f.Timing = s.element.Timing(buffer)
		}
		if s.toPNG && f.Array.DType == frame.Uint16 {
			f.Data = s.png.Encode16(f.Array.Shape, f.Data)
		}
		return s.Sink.Write(f)
	})
	if errors.Is(err, output.ErrPipeClosed) {
		return element.ErrEnough
	}
	return err
}

func (s *sink) startInput(name string) error {
	s.started = true
	if s.shape == nil { // an input with the same caps as the last need not send them again
		if err := s.keepShape(); err != nil || s.shape == nil {
			return err
		}
	}
	return s.JoinStream(name, s.shape)
}

func (s *sink) identify(buffer media.Buffer) (id frame.Identity, identified bool) {
	s.arrivals++
	if id, found := buffer.Identity(); found {
		return id, true
	}
	if s.input.Name == "" {
		s.input, s.fromLive = s.element.Upstream(), s.element.UpstreamIsLive()
	}
	return frame.Identity{Input: s.input, Index: s.arrivals - 1, Time: buffer.Time()}, false
}
