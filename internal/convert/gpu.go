//go:build cuda

package convert

import (
	"fmt"
	"sync"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/cuda"
	"github.com/framepipe/framepipe/internal/frame"
)

// gpu is a device with the kernels loaded.
type gpu struct {
	*cuda.Device
	kernels []cuda.Kernel
}

// trustedGPU returns a GPU on which the kernels have passed the self-test.
var trustedGPU = backend.PerDevice(func(ordinal int) (*gpu, error) {
	device, err := cuda.Open(ordinal)
	if err != nil {
		return nil, err
	}
	kernels, err := device.LoadKernels(kernelPTX, kernelNames...)
	if err != nil {
		return nil, err
	}
	g := &gpu{device, kernels}
	if err := g.selfTest(); err != nil {
		return nil, fmt.Errorf("the CUDA kernel %w: %w", backend.ErrSelfTest, err)
	}
	return g, nil
})

// CheckGPU reports why the kernels cannot be trusted on a GPU, if they cannot.
func CheckGPU(device int) error {
	_, err := trustedGPU(device)
	return err
}

// OnGPU returns the converted picture in GPU memory. A converter serves one GPU.
func (c *Converter) OnGPU(device int, in *frame.Picture) (*frame.Picture, error) {
	g, err := trustedGPU(device)
	if err != nil {
		return nil, err
	}
	return c.gpu.run(g, c.plan, in)
}

// gpuProgram is a plan on a device, uploaded on first use.
type gpuProgram struct {
	upload sync.Once
	launch launch
	stored *cuda.Buffer
	err    error
}

func (p *gpuProgram) prepare(g *gpu, plan *plan) error {
	p.upload.Do(func() {
		p.launch = newLaunch(plan)
		p.stored, p.err = g.Store(p.launch.plan)
	})
	return p.err
}

func (p *gpuProgram) run(g *gpu, plan *plan, in *frame.Picture) (*frame.Picture, error) {
	resident, err := g.Resident(in)
	if err != nil || plan.identity {
		return resident, err
	}
	defer resident.Release()
	if err := p.prepare(g, plan); err != nil {
		return nil, err
	}
	out, err := g.NewPicture(plan.Out.Shape)
	if err != nil {
		return nil, err
	}
	if err := g.Run(func(s *cuda.Stream) error { return p.queue(g, s, resident, out) }); err != nil {
		out.Release()
		return nil, err
	}
	return out, nil
}

func (p *gpuProgram) queue(g *gpu, s *cuda.Stream, in, out *frame.Picture) error {
	return s.Launch(g.kernels[p.launch.kernel], p.launch.grid, kernelBlock,
		p.stored.Pointer, cuda.PlanesOf(in)[0].Pointer, cuda.PlanesOf(out)[0].Pointer)
}

func (p *gpuProgram) close() {
	if p.stored != nil {
		p.stored.Free()
		p.stored = nil
	}
}
