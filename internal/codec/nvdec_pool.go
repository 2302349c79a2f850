//go:build cuda

package codec

import (
	"cmp"
	"fmt"
	"image"
	"sync"
	"sync/atomic"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/codec/cuvid"
	"github.com/framepipe/framepipe/internal/cuda"
	"github.com/framepipe/framepipe/internal/frame"
)

// gpu lends one device's decoders to inputs. Creating one takes longer than
// decoding a short clip, so idle ones are kept.
type gpu struct {
	*cuda.Device
	idle frame.Pool[cuvid.Config, *cuvid.Decoder]
	// reconfigures is set if the self-test has seen that work. It holds only for the profile that was tested.
	reconfigures bool
	// reconfigured counts the times that the driver has done it.
	reconfigured atomic.Int64
	engines      *engines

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
	g.idle.Budget = device.PoolBudget()
	g.idle.Discard = func(d *cuvid.Decoder) { device.Cleanup(d.Destroy) }
	device.OnDrain(g.idle.Drain)
	// A container can have the library and no access to the engines, which is no fault.
	var limits cuvid.Limits
	if err := g.Do(func() (err error) { limits, err = g.limitsOf(selfTestProfile); return err }); err != nil {
		return nil, err
	}
	if err := g.selfTest(); err != nil {
		return nil, fmt.Errorf("NVDEC %w: %w", backend.ErrSelfTest, err)
	}
	g.engines = newEngines(cmp.Or(limits.Engines, MaxDecoders-1), device.Spare())
	return g, nil
})

// CheckGPU reports why NVDEC cannot be trusted on a GPU, if it cannot.
func CheckGPU(device int) error {
	_, err := trustedGPU(device)
	return err
}

// Reconfigures reports whether decoders are resized for other inputs on a GPU.
func Reconfigures(device int) bool {
	g, err := trustedGPU(device)
	return err == nil && g.reconfigures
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

// takeDecoder returns a decoder for a sequence: an idle one, an idle one that is reconfigured, or a new one.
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
	largest := config.Coded
	if g.reconfigures && config.Profile == selfTestProfile {
		largest = sizeClass(config, limits)
		if decoder := g.reconfigureIdle(config, largest); decoder != nil {
			return decoder, nil
		}
	}
	if decoder, err := cuvid.NewDecoder(config, largest); err == nil {
		return decoder, nil
	}
	g.Drain() // idle things may hold the memory that it needs
	return cuvid.NewDecoder(config, config.Coded)
}

// sizeClass is the size that a new decoder gets room for, so that it can serve other inputs.
// Too much room costs memory and speed.
func sizeClass(config cuvid.Config, limits cuvid.Limits) image.Point {
	side := func(coded int) int {
		for _, usual := range []int{640, 1088, 1280, 1920} {
			if coded <= usual {
				return usual
			}
		}
		return frame.RoundUp(coded, 128)
	}
	roomy := config
	roomy.Coded = image.Pt(side(config.Coded.X), side(config.Coded.Y))
	if limits.Check(roomy) != nil {
		return config.Coded
	}
	return roomy.Coded
}

// reconfigureIdle prefers a decoder of that size class to a larger one. It returns nil if none will do.
func (g *gpu) reconfigureIdle(config cuvid.Config, class image.Point) *cuvid.Decoder {
	const mostOversize = 6 // a 1080p decoder serves the smallest class
	for _, oversize := range []int{1, mostOversize} {
		decoder, found := g.idle.TakeIf(func(_ cuvid.Config, d *cuvid.Decoder) bool {
			return d.CanBecome(config) && d.Largest.X*d.Largest.Y <= oversize*class.X*class.Y
		})
		if !found {
			continue
		} else if decoder.Reconfigure(config) == nil {
			g.reconfigured.Add(1)
			return decoder
		}
		decoder.Destroy()
	}
	return nil
}

func (g *gpu) poolDecoder(d *cuvid.Decoder) {
	// Even a small decoder holds driver resources, which bounds how many idle.
	const overhead = 32 << 20
	surface := frame.Shape{Format: d.Format(), Width: d.Largest.X, Height: d.Largest.Y}
	g.idle.Put(d.Config, d, overhead+(d.Surfaces+1)*cuda.Layout(surface).Size)
}

// GPUs counts the GPUs that the process may use; without a driver there are none. It starts
// the driver, but makes no context.
func GPUs() int {
	driver, _ := cuda.Load()
	return driver.Devices
}
