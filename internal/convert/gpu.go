//go:build cuda

package convert

import (
	"cmp"
	"fmt"
	"slices"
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
	return c.gpu.run(g, c, in)
}

// gpuProgram is a converter on a device, uploaded on first use. An identity has no steps.
type gpuProgram struct {
	upload sync.Once
	steps  []gpuStep
	err    error

	// A launch does not wait, so one stream serves all frames.
	launching sync.Mutex
	stream    *cuda.Stream
	device    *cuda.Device
}

// gpuStep is a kernel that makes one picture of another, with its plan in GPU memory.
type gpuStep struct {
	kernel cuda.Kernel
	grid   cuda.Size
	out    frame.Shape
	stored *cuda.Buffer
}

func (p *gpuProgram) prepare(g *gpu, c *Converter) error {
	add := func(l launch, out frame.Shape) {
		stored, err := g.Store(l.plan)
		if err != nil {
			p.err = cmp.Or(p.err, err)
			return
		}
		p.steps = append(p.steps, gpuStep{g.kernels[slices.Index(kernelNames, l.kernel)], l.grid, out, stored})
	}
	p.upload.Do(func() {
		p.device = g.Device
		if !c.plan.Identity {
			add(newLaunch(c.plan), c.plan.Out.Shape)
		}
		if c.plan.Floats != nil {
			add(floatLaunch(c.plan.Floats), c.plan.Floats.Stored())
		}
		if p.err == nil && p.steps != nil {
			p.err = g.Do(func() (err error) { p.stream, err = g.TakeStream(); return err })
		}
	})
	return p.err
}

func (p *gpuProgram) run(g *gpu, c *Converter, in *frame.Picture) (*frame.Picture, error) {
	if err := p.prepare(g, c); err != nil {
		return nil, err
	}
	in, err := c.cpu.Flatten(in)
	if err != nil {
		return nil, err
	}
	defer in.Release()
	resident, err := g.Resident(in)
	if err != nil || len(p.steps) == 0 {
		return resident, err
	}
	defer resident.Release()
	last := resident
	buffers := append(make([]*cuda.Buffer, 0, 3), cuda.BufferOf(last))
	for _, step := range p.steps {
		if last, err = g.NewPicture(step.out); err != nil {
			return nil, err
		}
		defer last.Release()
		buffers = append(buffers, cuda.BufferOf(last))
	}
	p.launching.Lock()
	defer p.launching.Unlock()
	err = g.Do(func() error {
		return p.stream.Queue(func(s *cuda.Stream) error { return p.queue(s, buffers...) }, buffers...)
	})
	if err != nil {
		return nil, err
	}
	return last.Retain(), nil
}

// queue launches the steps. The buffers are the input, and then each step's output.
func (p *gpuProgram) queue(s *cuda.Stream, buffers ...*cuda.Buffer) error {
	for i, step := range p.steps {
		if err := s.Launch(step.kernel, step.grid, kernelBlock, step.stored.Pointer, buffers[i].Pointer, buffers[i+1].Pointer); err != nil {
			return err
		}
	}
	return nil
}

func (p *gpuProgram) close() {
	if p.stream != nil {
		// The kernels that are still queued read the stored plans.
		p.device.Cleanup(func() { _ = p.stream.Wait() })
		p.stream.Release()
		p.stream = nil
	}
	for _, step := range p.steps {
		step.stored.Free()
	}
	p.steps = nil
}
