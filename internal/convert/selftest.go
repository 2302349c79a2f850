//go:build cuda

package convert

import (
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
		{In: nv12, Out: out(frame.RGB, 33, 17)},
		{In: nv12, Out: out(frame.NV12, 45, 41), Turn: frame.Rotate270, Region: Region{3, 5, 21, 30}, Fit: Pad, Filter: Bicubic},
		{In: in(frame.P010, hlg), Out: out(frame.I420, 38, 70), Turn: frame.Rotate90, ToneMap: true},
		{In: in(frame.RGBA, sdr), Out: out(frame.RGB, 33, 17), Background: teal},
		{In: in(frame.RGBA64, sdr), Out: out(frame.RGB, 33, 17), Background: teal, Filter: Nearest},
	} {
		if err := g.compare(spec); err != nil {
			return err
		}
	}
	return nil
}

func (g *gpu) compare(spec Spec) error {
	in, err := frame.NewPattern(spec.In.Shape)
	if err != nil {
		return err
	}
	defer in.Release()
	c := New(spec)
	defer c.Close()
	want, err := c.OnCPU(in)
	if err != nil {
		return err
	}
	defer want.Release()
	got, err := c.gpu.run(g, c.plan, in)
	if err != nil {
		return err
	}
	defer got.Release()
	difference, err := frame.MaxDifference(got, want)
	if err == nil && difference > 0 {
		err = fmt.Errorf("its %s is up to %d levels from the CPU's", got.Format, difference)
	}
	return err
}
