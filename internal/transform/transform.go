// Package transform decides how frames are turned, cropped, resized, recoloured and normalised.
// Settings and a frame's description give a Plan, which package convert runs on a GPU or the CPU.
//
//	stream := transform.NewStream(transform.Settings{Width: 224, Height: 224}, backend.Request{})
//	defer stream.Close()
//	rgb, rgbVideo, err := stream.Convert(picture, video) // for each frame
package transform

import (
	"fmt"
	"image"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/convert"
	"github.com/framepipe/framepipe/internal/frame"
)

// Stream converts the frames of one input, one at a time, and plans again whenever their description changes.
type Stream struct {
	Planner
	stage *backend.Stage
	plan  *Plan
	in    frame.Video
}

// NewStream returns a stream that works on the requested back end.
func NewStream(settings Settings, request backend.Request) *Stream {
	return &Stream{Planner: Planner{Settings: settings}, stage: backend.NewStage(request, nil)}
}

// PlanFor returns the plan for pictures of that description. It stays the stream's, until the next call.
func (s *Stream) PlanFor(video frame.Video) (*Plan, error) {
	if s.plan == nil || video != s.in {
		plan, err := s.Plan(video)
		if err != nil {
			return nil, err
		}
		s.plan.Close()
		s.plan, s.in = plan, video
	}
	return s.plan, nil
}

// Convert borrows a picture that video describes. It returns a picture for the caller to release, and its description.
func (s *Stream) Convert(picture *frame.Picture, video frame.Video) (*frame.Picture, frame.Video, error) {
	plan, err := s.PlanFor(video)
	if err != nil {
		return nil, frame.Video{}, err
	}
	out, err := plan.Run(s.stage, picture)
	return out, plan.Out, err
}

// Tensor describes the results of one of the stream's plans as an array.
func (s *Stream) Tensor(plan *Plan) frame.Tensor {
	if !s.GivesTensors() && plan.Out.Format == frame.Gray16 {
		return frame.Tensor{Shape: plan.Out.Shape, DType: frame.Uint16}
	}
	return frame.Tensor{Shape: plan.Out.Shape, DType: s.DType}
}

// ConvertInto borrows a picture of the description that PlanFor last had, and writes the result to host planes.
func (s *Stream) ConvertInto(picture *frame.Picture, to frame.Planes) error {
	if err := s.plan.check(picture); err != nil {
		return err
	}
	return s.plan.converter.ConvertInto(s.stage, picture, to)
}

// Close frees what the stream holds on a GPU. Its pictures stay valid.
func (s *Stream) Close() {
	s.plan.Close()
	s.plan = nil
}

// Plan converts pictures of one description. Several goroutines may run it at once.
type Plan struct {
	// Out describes the results. Where they are tensors, the pictures have the tensor's Stored shape.
	Out frame.Video
	// Warning, if not empty, should be shown to the user.
	Warning string

	spec      convert.Spec
	converter *convert.Converter
	// onlyIfNeeded says that pictures need not be moved to the back end's memory if nothing else changes.
	onlyIfNeeded bool
}

// Run borrows a picture and returns the result, made on the stage's back end. A nil stage means the CPU.
func (p *Plan) Run(stage *backend.Stage, picture *frame.Picture) (*frame.Picture, error) {
	if err := p.check(picture); err != nil {
		return nil, err
	} else if p.onlyIfNeeded {
		return p.converter.ConvertIfNeeded(stage, picture)
	}
	return p.converter.Convert(stage, picture)
}

func (p *Plan) check(picture *frame.Picture) error {
	if picture.Shape != p.spec.In.Shape {
		return fmt.Errorf("a %s picture was described as %s", picture.Shape, p.spec.In.Shape)
	}
	return nil
}

// Moves reports whether any pixel leaves its place.
func (p *Plan) Moves() bool { return p.spec.Moves() }

// Place returns where a box of the input lies in the result, unless none of it does.
func (p *Plan) Place(box image.Rectangle) (_ image.Rectangle, visible bool) { return p.spec.Place(box) }

// Affine takes the points of the input to the result.
func (p *Plan) Affine() frame.Affine { return p.spec.Affine() }

// String describes the plan for a debug log.
func (p *Plan) String() string {
	degrees, mirrored := p.spec.Turn.Rotation()
	picture, _ := p.Place(image.Rect(0, 0, p.spec.In.Width, p.spec.In.Height))
	return fmt.Sprintf("converting %s to %s: rotation %d, mirrored %t, tone-mapped %t, the picture covers %s",
		p.spec.In.Shape, p.Out.Shape, degrees, mirrored, p.spec.ToneMap, picture)
}

// Close frees what the plan holds on a GPU. Its pictures stay valid, and a nil plan is ignored.
func (p *Plan) Close() {
	if p != nil {
		p.converter.Close()
	}
}

// ForJPEG plans what a JPEG encoder needs: an upright picture in full-range BT.601, in the given
// planar YUV format, or in gray for a gray input. HDR is tone-mapped unless it is marked Unmapped.
func ForJPEG(in frame.Video, format *frame.Format) (*Plan, error) {
	in.Color = in.Color.Resolve(in.Shape)
	if err := in.Color.Matrix.Check(); err != nil {
		return nil, err
	}
	if in.Format.Model == frame.ModelGray {
		format = frame.Gray8
	}
	out := in.Turned(in.Orientation)
	out.Format, out.Orientation = format, frame.Upright
	out.Color = in.Color.ForJPEG().Resolve(out.Shape)
	spec := convert.Spec{In: in, Out: out, Turn: in.Orientation, ToneMap: in.Color.HDR() && !in.Unmapped, Background: convert.White}
	return &Plan{Out: out, spec: spec, converter: convert.New(spec), onlyIfNeeded: true}, nil
}

// PadInto plans to give frames the format, size and colour of an earlier one, for an output that
// keeps one shape. That format must be one of convert.OutputFormats.
func PadInto(in, first frame.Video) (*Plan, error) {
	in.Color, first.Color = in.Color.Resolve(in.Shape), first.Color.Resolve(first.Shape)
	if err := in.Color.Matrix.Check(); err != nil {
		return nil, err
	}
	spec := convert.Spec{In: in, Out: first, Fit: convert.Pad, Background: convert.White}
	return &Plan{Out: first, Warning: paddingWarning(first.Shape, in.Shape), spec: spec, converter: convert.New(spec)}, nil
}

func paddingWarning(first, other frame.Shape) string {
	return fmt.Sprintf("the frames change from %s to %s, but the output keeps one shape, so they are scaled to fit it and padded", first, other)
}
