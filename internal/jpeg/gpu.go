//go:build cuda

package jpeg

import (
	"errors"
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
	encoders *coderPool[*nvjpeg.Encoder]
	decoders *coderPool[*nvjpeg.Decoder]
}

var openGPU = backend.PerDevice(func(ordinal int) (*gpu, error) {
	device, err := cuda.Open(ordinal)
	if err != nil {
		return nil, err
	}
	library, err := nvjpeg.Open(device)
	if err != nil {
		return nil, fmt.Errorf("nvJPEG cannot be used: %w", err)
	}
	states, budget := backend.Tuned.JPEGStates, device.PoolBudget()
	g := &gpu{device, library, newCoderPool(states, budget, library.NewEncoder), newCoderPool(states, budget, library.NewDecoder)}
	device.OnDrain(g.encoders.idle.Drain)
	device.OnDrain(g.decoders.idle.Drain)
	return g, nil
})

// OpenGPU reports why nvJPEG does not start on a GPU, if it does not.
func OpenGPU(device int) error {
	_, err := openGPU(device)
	return err
}

// trustedGPU returns a GPU on which nvJPEG's encoder has passed the self-test.
var trustedGPU = backend.PerDevice(func(ordinal int) (*gpu, error) {
	g, err := openGPU(ordinal)
	if err != nil {
		return nil, err
	} else if err := g.selfTest(); err != nil {
		return nil, fmt.Errorf("nvJPEG %w: %w", backend.ErrSelfTest, err)
	}
	return g, nil
})

// CheckGPU names the nvJPEG in use on a GPU, or reports why its encoder cannot be trusted.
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
	return g.encoders.do(nvjpeg.StateBytes(p.Shape), func(e *nvjpeg.Encoder) error { return encodeWith(e, resident, quality, use) })
}

// DecodedFormats are the layouts that DecodeOnGPU can give.
var DecodedFormats = nvjpeg.Formats

// DecodeOnGPU decodes a JPEG file to its own planes in GPU memory.
func DecodeOnGPU(device int, file []byte) (*frame.Picture, error) {
	g, err := openGPU(device)
	if err != nil {
		return nil, err
	}
	shape, err := g.library.ShapeOf(file)
	if err == nil && frame.IsGiant(shape.Width, shape.Height) {
		err = errors.New("a giant picture is not decoded on nvJPEG, as it need not fit a GPU")
	}
	if err != nil {
		return nil, err
	}
	picture, err := g.NewPicture(shape)
	if err != nil {
		return nil, err
	}
	if err := g.decoders.do(nvjpeg.StateBytes(shape), func(d *nvjpeg.Decoder) error { return d.Decode(file, picture) }); err != nil {
		picture.Release()
		return nil, err
	}
	return picture, nil
}
