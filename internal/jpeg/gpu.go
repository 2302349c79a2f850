//go:build cuda

package jpeg

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/semaphore"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/cuda"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/jpeg/nvjpeg"
)

// gpu is a device with nvJPEG started.
type gpu struct {
	*cuda.Device
	library            *nvjpeg.Library
	encoders, decoders *coderPool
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
	return g.encoders.do(nvjpeg.StateBytes(p.Shape), func(e *nvjpeg.Coder) error { return e.Encode(resident, quality, use) })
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
	if err != nil {
		return nil, err
	} else if frame.IsGiant(shape.Width, shape.Height) {
		return nil, errors.New("a giant picture is not decoded on nvJPEG, as it need not fit a GPU")
	}
	picture, err := g.NewPicture(shape)
	if err != nil {
		return nil, err
	}
	if err := g.decoders.do(nvjpeg.StateBytes(shape), func(d *nvjpeg.Coder) error { return d.Decode(file, picture) }); err != nil {
		picture.Release()
		return nil, err
	}
	return picture, nil
}

// coderPool shares a bounded number of coders among all pipelines, and makes one only when those that
// it has are busy. Those at work keep to a budget of memory, and so do the idle ones.
type coderPool struct {
	create func() (*nvjpeg.Coder, error)
	size   int
	// atWork counts equal shares of the budget, of which a coder takes at least one.
	atWork *semaphore.Weighted
	idle   frame.Pool[int, sizedCoder]
}

// sizedCoder is a coder and the memory that its largest picture needed, which it keeps.
type sizedCoder struct {
	coder *nvjpeg.Coder
	bytes int
}

func newCoderPool(size, budget int, create func() (*nvjpeg.Coder, error)) *coderPool {
	c := &coderPool{create: create, size: size, atWork: semaphore.NewWeighted(int64(size))}
	c.idle.Budget, c.idle.Discard = budget, func(g sizedCoder) { g.coder.Destroy() }
	return c
}

// do lends a coder to work that needs so many bytes. A coder serves only work of one number
// of shares. Work that is over the budget goes alone, and its coder is not kept.
func (c *coderPool) do(bytes int, work func(*nvjpeg.Coder) error) (err error) {
	shares := min(c.size, (bytes*c.size+c.idle.Budget-1)/c.idle.Budget)
	_ = c.atWork.Acquire(context.Background(), int64(shares))
	defer c.atWork.Release(int64(shares))
	lent, found := c.idle.Take(shares)
	if !found {
		if lent.coder, err = c.create(); err != nil {
			return err
		}
	}
	if err := work(lent.coder); err != nil {
		lent.coder.Destroy()
		return err
	}
	lent.bytes = max(lent.bytes, bytes)
	c.idle.Put(shares, lent, lent.bytes)
	return nil
}
