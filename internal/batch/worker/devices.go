package worker

import (
	"slices"
	"strconv"
	"sync"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/decode"
	"github.com/framepipe/framepipe/internal/property"
)

// devices spreads jobs over the host's GPUs. One is opened only when it is first given work.
type devices struct {
	mu sync.Mutex
	// jobs counts those on each GPU, and is unusable for one that cannot decode.
	jobs []int
}

const unusable = 1 << 30

// count returns how many GPUs are worth keeping busy.
func (d *devices) count() int {
	device, done := d.take()
	if done(); device < 0 {
		return 0
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return len(slices.DeleteFunc(slices.Clone(d.jobs), func(jobs int) bool { return jobs >= unusable }))
}

// take returns the least busy GPU that can decode, or -1.
func (d *devices) take() (device int, done func()) {
	for {
		d.mu.Lock()
		if d.jobs == nil {
			d.jobs = make([]int, decode.GPUs())
		}
		if len(d.jobs) == 0 || slices.Min(d.jobs) >= unusable {
			d.mu.Unlock()
			return -1, func() {}
		}
		device = slices.Index(d.jobs, slices.Min(d.jobs))
		d.jobs[device]++
		d.mu.Unlock()
		if decode.CheckGPU(device) == nil {
			return device, func() { d.set(device, func(jobs int) int { return jobs - 1 }) }
		}
		d.set(device, func(int) int { return unusable })
	}
}

func (d *devices) set(device int, change func(jobs int) int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.jobs[device] = change(d.jobs[device])
}

// ChoosesDevice reports whether a pipeline may use a GPU, and leaves the choice of it open.
func ChoosesDevice(p *config.Pipeline) (chooses bool) {
	for stage := range p.All() {
		if hasBackend(stage) {
			if slices.ContainsFunc(stage.Values, func(v property.Value) bool { return v.Name == "device" }) {
				return false
			}
			chooses = chooses || stage.Value("backend") != backend.CPU.String()
		}
	}
	return chooses
}

func hasBackend(stage *config.Stage) bool { return !stage.Element.Stock && stage.Element.Gives != "" }

// assign puts all of a job's stages on one GPU, until done is called.
func (d *devices) assign(p *config.Pipeline) (done func()) {
	if !ChoosesDevice(p) || decode.GPUs() < 2 {
		return func() {}
	}
	device, done := d.take()
	for stage := range p.All() {
		if hasBackend(stage) {
			stage.Values = append(stage.Values, property.Value{Name: "device", Text: strconv.Itoa(max(device, 0))})
		}
	}
	return done
}
