//go:build cuda

package convert

import (
	"fmt"

	"github.com/framepipe/framepipe/internal/frame"
)

// selfTest converts a small picture with each kernel, and compares the output
// with the CPU's.
func (g *gpu) selfTest() error {
	in := frame.Video{Shape: frame.Shape{Format: frame.NV12, Width: 70, Height: 38}}
	in.Color = frame.Color{Matrix: frame.MatrixBT709}.Resolve(in.Shape)
	picture, err := frame.NewPattern(in.Shape)
	if err != nil {
		return err
	}
	defer picture.Release()
	for _, shape := range []frame.Shape{
		{Format: frame.I420, Width: 70, Height: 38}, {Format: frame.RGB, Width: 70, Height: 38},
		{Format: frame.RGBP, Width: 70, Height: 38}, {Format: frame.RGB, Width: 33, Height: 17},
	} {
		out := frame.Video{Shape: shape, Color: in.Color.ForJPEG().Resolve(shape)}
		if err := g.compare(New(Spec{In: in, Out: out}), picture); err != nil {
			return err
		}
	}
	return nil
}

func (g *gpu) compare(c *Converter, in *frame.Picture) error {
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
