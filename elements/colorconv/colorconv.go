// Package colorconv is the element that converts, turns, crops and resizes frames.
package colorconv

import (
	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/gst/element"
	"github.com/framepipe/framepipe/internal/gst/media"
	"github.com/framepipe/framepipe/internal/transform"
)

// Class defines the element.
var Class = &element.Class[settings]{
	Name: "colorconv", Title: "Colour converter and scaler", Category: "Filter/Converter/Scaler/Video",
	Summary:   "Converts colour, turns, crops and resizes in one pass, with a CUDA kernel or AVX2",
	Advice:    "It costs less with a smaller size or a crop, and with no tone mapping or bicubic filter.",
	Table:     table,
	Caps:      settings.caps,
	Unchanged: []string{"framerate"},
	NewFilter: open,

	TransformSettings: settings.parsed,
}

type filter struct {
	element *element.Instance
	settings

	stage   *backend.Stage
	planner transform.Planner
	plan    *transform.Plan
	// preference is downstream's last answer to the planner.
	preference element.Preference
	// wrap makes a buffer of a converted picture.
	wrap func(*frame.Picture) media.Buffer
}

func open(e *element.Instance, s settings) element.Filter {
	e.DecideOrientation()
	return &filter{element: e, settings: s}
}

func (f *filter) NewInput() {
	f.stage = f.element.NewStage(f.Request)
	f.planner = transform.Planner{Consumer: f.askDownstream}
}

func (f *filter) AppliesOrientation() bool { return f.autorotate }

func (f *filter) Adjust(s settings) { f.settings = s }

func (f *filter) Negotiate(in frame.Video) (_ media.Placement, err error) {
	// The planner remembers what it has planned, so a copy is used until downstream has agreed.
	planner := f.planner
	planner.Settings = f.parsed()
	// framesink can pad 8-bit frames itself, and is left to do so if another branch takes them at their own size.
	consumers, deep := f.element.Consumers(), f.DType != frame.Uint8 || f.Format == frame.Gray16
	planner.OneShape = consumers.NeedsOneSize || consumers.PadsToFirstSize && (!consumers.TakesAnySize || deep)
	planner.ShapeFollowsSettings, planner.KeepSubsampling = !consumers.StoresOneSize, consumers.EncodesVideo
	f.Close()
	if f.plan, err = planner.Plan(in); err != nil {
		return nil, err
	}
	if err := f.setOutput(); err != nil {
		return nil, err
	}
	f.planner = planner
	f.element.Debugf("%s", f.plan)
	if f.plan.Warning != "" {
		f.element.Warn(f.plan.Warning)
	}
	return f.plan, nil
}

func (f *filter) setOutput() error {
	if f.GivesTensors() {
		f.wrap = media.WrapTensor
		return f.element.SetTensorOutput(f.plan.Out, f.DType)
	}
	caps, err := f.element.SetVideoOutput(f.plan.Out, f.preference)
	f.wrap = caps.Wrap
	return err
}

func (f *filter) askDownstream(out frame.Video, formats []*frame.Format) (_ transform.Choice, err error) {
	if f.GivesTensors() {
		f.preference, err = f.element.DownstreamOfTensors(f.DType, out, formats...)
	} else {
		f.preference, err = f.element.Downstream(out, formats...)
	}
	return transform.Choice{Format: f.preference.Format, Width: f.preference.Width, Height: f.preference.Height, Color: f.preference.Color, JPEG: f.preference.JPEG}, err
}

func (f *filter) Transform(in *frame.Picture, _ media.Buffer) (media.Buffer, error) {
	out, err := f.plan.Run(f.stage, in)
	if err != nil {
		return media.Buffer{}, err
	}
	return f.wrap(out), nil
}

func (f *filter) Close() { f.plan.Close() }
