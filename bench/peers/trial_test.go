package main

import "testing"

func TestBytesReadIncludeChildrenButNotOurPipe(t *testing.T) {
	if bytesRead() == 0 {
		t.Skip("the kernel does not count reads")
	}
	c := command{"sh", "-c", "head -c 5000000 /dev/zero >/dev/null; head -c 3000000 /dev/zero; true"}
	p := plan{commands: []command{c}, delivery: onPipe}
	got, err := p.run(t.Context(), &video{stream: stream{Width: 1000, Height: 1000}}, []int{0}, t.TempDir())
	if err != nil || got.BytesRead < 8e6 || got.BytesRead > 8.5e6 {
		t.Errorf("%d bytes, %v; want 8 MB", got.BytesRead, err)
	}
}

func TestPythonTimesItselfExceptFromStartToExit(t *testing.T) {
	in := input{videos: []*video{{stream: stream{Width: 4, Height: 4}, stamps: make([]int64, leastFrames), tick: 1}}}
	script := command{"sh", "-c", `echo '{"seconds": -1, "bytesRead": -2}'`}
	for _, j := range allJobs(1) {
		got, err := pythonPlan(script, j.on(in), "out").run(t.Context(), nil, nil, "out")
		if own := j.id != oneJob; err != nil || (got.Seconds == -1) != own || (got.BytesRead == -2) != own {
			t.Errorf("%s: %+v, %v", j.id, got, err)
		}
	}
}
