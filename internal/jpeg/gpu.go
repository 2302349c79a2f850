//go:build cuda

package jpeg

import (
	"fmt"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/cuda"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/jpeg/nvjpeg"
)

// gpu is a device with nvJPEG started.
type gpu struct {
	*cuda.Device
	library  *nvjpeg.Library
	encoders *crew
}

// trustedGPU returns a GPU on which nvJPEG has passed the self-test.
var trustedGPU = backend.PerDevice(func(ordinal int) (*gpu, error) {
	device, err := cuda.Open(ordinal)
	if err != nil {
		return nil, err
	}
	g := &gpu{Device: device}
	if err := device.Do(func() (err error) { g.library, err = nvjpeg.Open(); return err }); err != nil {
		return nil, fmt.Errorf("nvJPEG cannot be used: %w", err)
	}
	g.encoders = newCrew(gpuStates, g.newEncoder)
	device.OnDrain(g.encoders.idle.Drain)
	if err := g.selfTest(); err != nil {
		return nil, fmt.Errorf("nvJPEG %w: %w", backend.ErrSelfTest, err)
	}
	return g, nil
})

// CheckGPU names the nvJPEG in use on a GPU, or reports why it cannot be trusted.
func CheckGPU(device int) (library string, err error) {
	g, err := trustedGPU(device)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%s, %s", g.library.Version, g.library.Path), nil
}

func encodeOnGPU(device int, p *frame.Picture, quality int, use func([]byte)) error {
	g, err := trustedGPU(device)
	if err != nil {
		return err
	}
	return g.encode(p, quality, use)
}

func (g *gpu) encode(p *frame.Picture, quality int, use func([]byte)) error {
	resident, err := g.Resident(p)
	if err != nil {
		return err
	}
	defer resident.Release()
	return g.encoders.encode(resident, quality, use)
}

// gpuEncoder makes its device current for each call.
type gpuEncoder struct {
	device *cuda.Device
	state  *nvjpeg.Encoder
}

func (g *gpu) newEncoder() (encoder, error) {
	e := &gpuEncoder{device: g.Device}
	return e, g.Do(func() (err error) {
		e.state, err = g.library.NewEncoder(g.Device)
		return err
	})
}

func (e *gpuEncoder) Encode(p *frame.Picture, quality int) (file []byte, err error) {
	err = e.device.Do(func() error {
		file, err = e.state.Encode(p, quality)
		return err
	})
	return file, err
}

func (e *gpuEncoder) Destroy() { e.device.Cleanup(e.state.Destroy) }
