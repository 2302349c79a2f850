// Package convert changes a picture's format, colour, orientation and size in one
// pass over the source.
//
// A Spec compiles to a plan of integer filters and coefficients. Portable Go,
// AVX2 and a CUDA kernel each run that plan, with the same rounding, so all
// three give the same bytes. Output of more than 8 bits shares the filters, and has
// wider arithmetic of its own, which deep.h fixes.
package convert

import (
	"errors"
	"image/color"
	"sync"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/frame"
)

// Spec describes a conversion. Both colours must be resolved.
type Spec struct {
	In, Out frame.Video
	// Turn is applied first. The videos' own orientations are not looked at.
	Turn frame.Orientation
	// Region is the part of the turned picture to keep; the zero value is all of it.
	Region Region
	// Fit applies where that part and the output differ in display aspect ratio.
	Fit    Fit
	Filter Filter
	// ToneMap makes SDR with BT.709 primaries of an input that needs mapping.
	ToneMap bool
	// Background shows through an input with alpha. Unless it is opaque itself,
	// alpha is ignored.
	Background color.RGBA
}

// White is the usual background.
var White = color.RGBA{R: 255, G: 255, B: 255, A: 255}

func (s Spec) maps() bool { return s.ToneMap && s.In.Color.NeedsMapping() }

// inPlace reports whether every pixel stays where it is, and is converted by a
// matrix alone.
func (s Spec) inPlace() bool {
	return s.Turn == frame.Upright && s.In.Width == s.Out.Width && s.In.Height == s.Out.Height && s.place().whole(s) && !s.maps()
}

// Identity reports whether the output is the input, byte for byte, unless a picture has an Alpha.
func (s Spec) Identity() bool {
	in, out := s.In.Color, s.Out.Color
	return s.In.Format == s.Out.Format && !s.In.Widened() && s.inPlace() &&
		in.Matrix == out.Matrix && in.Range == out.Range && in.Siting == out.Siting
}

// carry returns what holds of a still once it is converted. It keeps its size on paper.
func (s Spec) carry(still frame.Still) *frame.Still {
	if s.Turn&frame.Transpose != 0 {
		still.Density = frame.Density{X: still.Density.Y, Y: still.Density.X}
	}
	placed := s.place()
	still.Density.X /= placed.across.scale()
	still.Density.Y /= placed.down.scale()
	if s.maps() {
		still.Profile = nil
	}
	behind := s.Background
	tinted := s.In.Format.Alpha && (behind.R != behind.G || behind.G != behind.B)
	still.Gray = still.Gray && !tinted && s.Out.Format.Model != frame.ModelRGB
	return &still
}

// Converter runs one Spec on either back end. It is safe for concurrent use.
type Converter struct {
	plan *plan
	// cpu gives what runs the plan.
	cpu func() func(in, out frame.Planes)
	gpu gpuProgram
	// floats is nil unless floats are made of 8-bit samples.
	floats *floatTable
}

// New compiles a conversion whose output is one of OutputFormats, or gray of 16 bits.
func New(spec Spec) *Converter {
	if spec.Out.Format.Depth > 8 {
		return newConverter(newDeepPlan(spec, Values{DType: frame.Uint16}))
	}
	return newConverter(newPlan(spec))
}

// NewTensor compiles a conversion to one of the type's Formats. The values must have passed
// Check. The pictures have the tensor's Stored shape.
func NewTensor(spec Spec, values Values) *Converter {
	if spec.In.Format.Depth > 8 || values.DType == frame.Uint16 {
		spec.Out.Shape = frame.Tensor{Shape: spec.Out.Shape, DType: values.DType}.Stored()
		return newConverter(newDeepPlan(spec, values))
	}
	c := New(spec)
	c.floats = newFloatTable(spec.Out.Shape, values)
	return c
}

func newConverter(p *plan) *Converter {
	return &Converter{plan: p, cpu: sync.OnceValue(func() func(in, out frame.Planes) { return p.onCPU(fastestRows) })}
}

// OutputFormats are the 8-bit formats that can be written.
var OutputFormats = []*frame.Format{
	frame.RGB, frame.BGR, frame.RGBP, frame.I420, frame.NV12, frame.Y42B, frame.Y444, frame.Gray8,
}

var errGiant = errors.New("a giant still is converted on the CPU, as it need not fit a GPU")

// Convert returns the converted picture, made on the stage's back end. A nil stage means the CPU.
func (c *Converter) Convert(stage *backend.Stage, in *frame.Picture) (*frame.Picture, error) {
	if stage == nil {
		stage = backend.NewStage(backend.Request{Choice: backend.CPU}, nil)
	}
	onGPU := func() (*frame.Picture, error) {
		if in.Giant() {
			return nil, errGiant
		}
		return c.OnGPU(stage.Device, in)
	}
	out, err := backend.Run(stage, onGPU, func() (*frame.Picture, error) { return c.OnCPU(in) })
	if err == nil && out != in && in.Still != nil {
		out.Still = c.plan.carry(*in.Still)
	}
	return out, err
}

// OnCPU returns the converted picture in host memory.
func (c *Converter) OnCPU(in *frame.Picture) (*frame.Picture, error) {
	out, err := c.samplesOnCPU(in)
	if err != nil || c.floats == nil {
		return out, err
	}
	defer out.Release()
	return c.floats.onCPU(out)
}

func (c *Converter) samplesOnCPU(in *frame.Picture) (*frame.Picture, error) {
	in, err := c.plan.flatten(in)
	if err != nil {
		return nil, err
	}
	defer in.Release()
	host, err := in.Host()
	if err != nil || c.plan.identity {
		return host, err
	}
	defer host.Release()
	newPicture := frame.NewPicture
	if c.plan.deep != nil {
		newPicture = frame.NewPackedPicture
	}
	out, err := newPicture(c.plan.Out.Shape)
	if err != nil {
		return nil, err
	}
	c.cpu()(host.Planes, out.Planes)
	return out, nil
}

// Close frees what the converter holds on a GPU. Its pictures stay valid.
func (c *Converter) Close() { c.gpu.close() }

// SIMD names the instruction set that the CPU back end uses.
func SIMD() string { return fastestRows.name }
