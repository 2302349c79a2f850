package batch

import (
	"testing"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/batch/worker"
)

func TestFilesThatNVDECRefusesDoNotIdleTheEngines(t *testing.T) {
	defer func(cores int) { backend.Cores = cores }(backend.Cores)
	backend.Cores = 4
	for _, c := range []struct {
		gpuJobs, onGPU, onCPU int
		room                  bool
	}{
		{8, 7, 0, true}, {8, 8, 0, false}, {8, 7, 3, true}, {8, 8, 3, false}, {8, 0, 11, true}, {8, 0, 12, false},
		{0, 0, 7, true}, {0, 0, 8, false}, // no GPU, or a limit of the user's
	} {
		b := &Batch{limit: 8, gpuJobs: c.gpuJobs, playing: map[*item]bool{}}
		for i := range c.onGPU + c.onCPU {
			b.playing[&item{progress: worker.Progress{LeftGPU: i >= c.onGPU}}] = true
		}
		if b.hasRoom() != c.room {
			t.Errorf("%+v: room is %v", c, !c.room)
		}
	}
}
