package worker

import (
	"maps"
	"slices"
	"sync"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/config"
)

// devices spreads jobs over the host's GPUs. A GPU is opened only when it first gets a job.
type devices struct {
	// count and check are codec.GPUs and codec.CheckGPU, except in tests.
	count func() int
	check func(device int) error

	mu sync.Mutex
	// jobs counts the jobs on each GPU that is not known to be unable to decode.
	jobs map[int]int
}

// usable returns how many GPUs are worth keeping busy.
func (d *devices) usable() int {
	d.release(d.take())
	d.mu.Lock()
	defer d.mu.Unlock()
	return len(d.jobs)
}

// take counts a job on the least busy GPU that can decode, and returns that GPU, or -1.
func (d *devices) take() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.jobs == nil {
		d.jobs = map[int]int{}
		for device := range d.count() {
			d.jobs[device] = 0
		}
	}
	for len(d.jobs) > 0 {
		device := slices.MinFunc(slices.Sorted(maps.Keys(d.jobs)), func(a, b int) int { return d.jobs[a] - d.jobs[b] })
		d.jobs[device]++
		d.mu.Unlock() // Opening a GPU is slow, so several open at once.
		err := d.check(device)
		d.mu.Lock()
		if err == nil {
			return device
		}
		delete(d.jobs, device)
	}
	return -1
}

func (d *devices) release(device int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.jobs[device] > 0 {
		d.jobs[device]--
	}
}

// ChoosesDevice reports whether a pipeline may use a GPU, and does not say which one.
func ChoosesDevice(p *config.Pipeline) (chooses bool) {
	for stage := range p.All() {
		if stage.HasDevice() {
			return false
		}
		request, hasBackend := stage.Backend()
		chooses = chooses || hasBackend && request.Choice != backend.CPU
	}
	return chooses
}

// assign puts all of a job's stages on one GPU. It returns the device to release afterwards.
func (d *devices) assign(p *config.Pipeline) int {
	if !ChoosesDevice(p) || d.count() < 2 {
		return -1
	}
	device := d.take()
	for stage := range p.All() {
		if _, hasBackend := stage.Backend(); hasBackend {
			stage.SetDevice(max(device, 0))
		}
	}
	return device
}
