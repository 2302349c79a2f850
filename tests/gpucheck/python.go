//go:build cuda

package main

import (
	"time"

	"github.com/framepipe/framepipe/tests/fixtures"
)

// python checks the Python package's frames in GPU memory, with what the host's Python has.
func (p *part) python() {
	for _, c := range []struct{ reader, needs, probe string }{
		{"driver", "NumPy", "import numpy, sys; assert sys.version_info >= (3, 10)"},
		{"torch", "PyTorch for the GPU", "import numpy, sys, torch; assert sys.version_info >= (3, 10) and torch.cuda.is_available()"},
	} {
		name := "frames on the GPU, through " + c.reader
		check := program("python3", fixtures.Root("python_frames.py"), c.reader, fixtures.Path("h264.mp4")).with("PYTHONPATH=" + fixtures.Root("python"))
		if _, err := p.within(time.Minute, program("python3", "-c", c.probe)); p.cutShort(err) {
			p.recordError(name, err)
		} else if err != nil {
			p.record(name, absent, "there is no python3 from 3.10 with "+c.needs)
		} else if _, err := p.within(2*time.Minute, check); err != nil {
			p.recordError(name, err)
		} else {
			p.record(name, ok, "")
		}
	}
}
