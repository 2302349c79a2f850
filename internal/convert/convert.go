// Package convert changes a picture's format, colour, orientation and size in one pass over it.
//
// Package plan compiles a Spec. Package cpu runs the plan on the processor, and this package runs
// it on a GPU with the kernels in kernel.cu. Both give the same bytes.
package convert

import (
	"errors"
	"image/color"
	"slices"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/convert/cpu"
	"github.com/framepipe/framepipe/internal/convert/plan"
	"github.com/framepipe/framepipe/internal/frame"
)

type (
	// Spec describes a whole conversion.
	Spec = plan.Spec
	// Values says what a tensor holds.
	Values = plan.Values
	// Fit says how a picture fills another aspect ratio.
	Fit = plan.Fit
	// Filter says how a picture is resized.
	Filter = plan.Filter
	// Size is a requested output size.
	Size = plan.Size
	// Region is a part of a picture.
	Region = plan.Region
)

// RegionOf scales a rectangle of a picture of one shape to a picture of another.
var RegionOf = plan.RegionOf

// The fits and the filters.
const (
	Crop     = plan.Crop
	Pad      = plan.Pad
	Stretch  = plan.Stretch
	Bilinear = plan.Bilinear
	Bicubic  = plan.Bicubic
	Nearest  = plan.Nearest
	Sparse   = plan.Sparse
)

// White is the usual background.
var White = color.RGBA{R: 255, G: 255, B: 255, A: 255}

var (
	// PlainFormats are the 8-bit formats that can be written, and hold nothing but colour.
	PlainFormats = []*frame.Format{frame.RGB, frame.BGR, frame.RGBP, frame.I420, frame.NV12, frame.Y42B, frame.Y444, frame.Gray8}
	// FourByteFormats are written with 255 in each pixel's fourth byte. As in any format, transparency shows the background.
	FourByteFormats = []*frame.Format{frame.RGBA, frame.FormatNamed("BGRA"), frame.FormatNamed("RGBx"), frame.FormatNamed("BGRx")}
	// OutputFormats are all the 8-bit formats that can be written.
	OutputFormats = slices.Concat(PlainFormats, FourByteFormats)
)

// Converter runs one Spec on either back end. It is safe for concurrent use.
type Converter struct {
	plan *plan.Plan
	cpu  *cpu.Program
	gpu  gpuProgram
}

// New compiles a conversion to one of OutputFormats, or to 16-bit gray.
func New(spec Spec) *Converter { return NewTensor(spec, Values{}) }

// NewTensor compiles a conversion to values of any type, in one of that type's Formats. The values
// must have passed Check. The pictures have the tensor's Stored shape.
func NewTensor(spec Spec, values Values) *Converter {
	p := plan.New(spec, values)
	return &Converter{plan: p, cpu: cpu.New(p)}
}

var errGiant = errors.New("a giant still is converted on the CPU, as it need not fit a GPU")

// Convert returns the converted picture, made on the stage's back end. A nil stage means the CPU.
func (c *Converter) Convert(stage *backend.Stage, in *frame.Picture) (*frame.Picture, error) {
	if stage == nil {
		stage = backend.NewStage(backend.Request{Choice: backend.CPU}, nil)
	}
	out, err := backend.Run(stage, func() (*frame.Picture, error) { return c.tryGPU(stage.Device, in) }, func() (*frame.Picture, error) { return c.OnCPU(in) })
	if err == nil && out != in && in.Still != nil {
		out.Still = c.plan.ConvertStill(*in.Still)
	}
	return out, err
}

// ConvertInto writes the converted picture to host planes, and nothing beside its rows. The CPU writes there directly.
func (c *Converter) ConvertInto(stage *backend.Stage, in *frame.Picture, to frame.Planes) error {
	onGPU := func() (none struct{}, _ error) {
		out, err := c.tryGPU(stage.Device, in)
		if err != nil {
			return none, err
		}
		defer out.Release()
		return none, out.CopyTo(to)
	}
	_, err := backend.Run(stage, onGPU, func() (none struct{}, _ error) { return none, c.cpu.RunInto(in, to) })
	return err
}

func (c *Converter) tryGPU(device int, in *frame.Picture) (*frame.Picture, error) {
	if in.Giant() {
		return nil, errGiant
	}
	return c.OnGPU(device, in)
}

// OnCPU returns the converted picture in host memory.
func (c *Converter) OnCPU(in *frame.Picture) (*frame.Picture, error) { return c.cpu.Run(in) }

// ConvertIfNeeded is Convert, but leaves a picture that needs no conversion in whichever memory it is.
func (c *Converter) ConvertIfNeeded(stage *backend.Stage, in *frame.Picture) (*frame.Picture, error) {
	if c.plan.Identity && c.plan.Floats == nil {
		return c.cpu.Flatten(in)
	}
	return c.Convert(stage, in)
}

// Close frees what the converter holds on a GPU. Its pictures stay valid.
func (c *Converter) Close() { c.gpu.close() }

// SIMD names the instruction set that the CPU back end uses.
func SIMD() string { return cpu.SIMD() }
