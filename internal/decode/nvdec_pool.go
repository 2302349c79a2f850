//go:build cuda

package decode

import (
	"fmt"
	"sync"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/cuda"
	"github.com/framepipe/framepipe/internal/decode/cuvid"
	"github.com/framepipe/framepipe/internal/frame"
)

// gpu lends one device's decoders to inputs. Creating one takes longer than
// decoding a short clip, so idle ones are kept.
type gpu struct {
	*cuda.Device
	idle frame.Pool[cuvid.Config, *cuvid.Decoder]

	mu     sync.Mutex
	limits map[cuvid.Profile]cuvid.Limits
}

// trustedGPU returns a GPU on which NVDEC has passed the self-test.
var trustedGPU = backend.PerDevice(func(ordinal int) (*gpu, error) {
	device, err := cuda.Open(ordinal)
	if err != nil {
		return nil, err
	}
	if _, err := cuvid.Load(); err != nil {
		return nil, err
	}
	g := &gpu{Device: device, limits: map[cuvid.Profile]cuvid.Limits{}}
	g.idle.Budget = int(min(device.Memory/8, 4<<30))
	g.idle.Discard = func(d *cuvid.Decoder) { device.Cleanup(d.Destroy) }
	device.OnDrain(g.idle.Drain)
	if err := g.selfTest(); err != nil {
		return nil, fmt.Errorf("NVDEC %w: %w", backend.ErrSelfTest, err)
	}
	return g, nil
})

// CheckGPU reports why NVDEC cannot be trusted on a GPU, if it cannot.
func CheckGPU(device int) error {
	_, err := trustedGPU(device)
	return err
}

func (g *gpu) limitsOf(profile cuvid.Profile) (cuvid.Limits, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if limits, known := g.limits[profile]; known {
		return limits, nil
	}
	limits, err := cuvid.QueryLimits(profile)
	if err == nil {
		g.limits[profile] = limits
	}
	return limits, err
}

// takeDecoder needs the device current.
func (g *gpu) takeDecoder(config cuvid.Config) (*cuvid.Decoder, error) {
	if decoder, found := g.idle.Take(config); found {
		return decoder, nil
	}
	limits, err := g.limitsOf(config.Profile)
	if err != nil {
		return nil, err
	}
	if err := limits.Check(config); err != nil {
		return nil, err
	}
	if decoder, err := cuvid.NewDecoder(config); err == nil {
		return decoder, nil
	}
	g.Drain() // idle things may hold the memory that it needs
	return cuvid.NewDecoder(config)
}

func (g *gpu) releaseDecoder(d *cuvid.Decoder) {
	// Even a small decoder holds driver resources, which bounds how many idle.
	const overhead = 32 << 20
	surface := frame.Shape{Format: d.Format(), Width: d.Coded.X, Height: d.Coded.Y}
	g.idle.Put(d.Config, d, overhead+(d.Surfaces+1)*cuda.Layout(surface).Size)
}
