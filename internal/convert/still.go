package convert

import (
	"errors"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/frame"
)

var errGiant = errors.New("a giant still is converted on the CPU, as it need not fit a GPU")

// convertStill is Convert for a picture that says more than its pixels, or is a giant.
func (c *Converter) convertStill(stage *backend.Stage, in *frame.Picture) (*frame.Picture, error) {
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
