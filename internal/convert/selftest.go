//go:build cuda

package convert

import (
	"bytes"
	"fmt"
	"image/color"

	"github.com/framepipe/framepipe/internal/frame"
)

// selfTest converts small pictures with each kernel and each optional step, and
// compares the output with the CPU's.
func (g *gpu) selfTest() error {
	video := func(format *frame.Format, width, height int, color frame.Color) frame.Video {
		shape := frame.Shape{Format: format, Width: width, Height: height}
		return frame.Video{Shape: shape, Color: color.Resolve(shape)}
	}
	sdr := frame.Color{Matrix: frame.MatrixBT709}
	hlg := frame.Color{Matrix: frame.MatrixBT2020, Primaries: frame.PrimariesBT2020, Transfer: frame.TransferHLG}
	in := func(format *frame.Format, color frame.Color) frame.Video { return video(format, 70, 38, color) }
	out := func(format *frame.Format, width, height int) frame.Video {
		return video(format, width, height, sdr.ForJPEG())
	}
	nv12, teal := in(frame.NV12, sdr), color.RGBA{R: 10, G: 130, B: 160, A: 255}
	for _, spec := range []Spec{
		{In: nv12, Out: out(frame.I420, 70, 38)},
		{In: nv12, Out: out(frame.RGB, 70, 38)},
		{In: nv12, Out: out(frame.RGBP, 70, 38)},
		{In: nv12, Out: out(frame.RGBA, 70, 38)},
		{In: nv12, Out: out(frame.RGB, 33, 17)},
		{In: nv12, Out: out(frame.NV12, 45, 41), Turn: frame.Rotate270, Region: Region{X: 3, Y: 5, Width: 21, Height: 30}, Fit: Pad, Filter: Bicubic, PadColor: color.RGBA{R: 200, G: 114, B: 9}},
		{In: in(frame.P010, hlg), Out: out(frame.I420, 38, 70), Turn: frame.Rotate90, ToneMap: true},
		{In: in(frame.RGBA, sdr), Out: out(frame.RGBA, 33, 17), Background: teal},
		{In: in(frame.RGBA64, sdr), Out: out(frame.RGB, 33, 17), Background: teal, Filter: Nearest},
		{In: in(frame.Gray16, sdr).CodedAt(12), Out: out(frame.Gray16BE, 45, 41), Turn: frame.Rotate90, Fit: Pad, Filter: Bicubic, PadColor: color.RGBA{R: 200, G: 114, B: 9}},
		{In: nv12, Out: out(frame.Gray16, 33, 17)},
	} {
		if err := g.compare(New(spec)); err != nil {
			return err
		}
	}
	for format, dtype := range map[*frame.Format]frame.DType{frame.RGB: frame.Float16, frame.RGBP: frame.Float32} {
		floats := Values{DType: dtype, Mean: [3]float64{0.4, 0.5, 0.6}, Std: [3]float64{0.3, 0.2, 0.1}}
		for _, from := range []frame.Video{nv12, in(frame.P010, hlg)} {
			if err := g.compare(NewTensor(Spec{In: from, Out: out(format, 33, 17), ToneMap: true}, floats)); err != nil {
				return err
			}
		}
	}
	return nil
}

// compare runs the converter on both back ends, and closes it.
func (g *gpu) compare(c *Converter) error {
	defer c.Close()
	in, err := frame.NewPattern(c.plan.In.Shape)
	if err != nil {
		return err
	}
	defer in.Release()
	want, err := c.OnCPU(in)
	if err != nil {
		return err
	}
	defer want.Release()
	got, err := c.gpu.run(g, c, in)
	if err != nil {
		return err
	}
	defer got.Release()
	wanted, err := want.AppendPacked(nil)
	if err != nil {
		return err
	}
	bits, err := got.AppendPacked(nil)
	if err == nil && !bytes.Equal(bits, wanted) {
		err = fmt.Errorf("its %s is not the CPU's", got.Format)
	}
	return err
}
