package file

import (
	"testing"

	"github.com/framepipe/framepipe/internal/sample"
	"github.com/framepipe/framepipe/internal/source/index"
	"github.com/framepipe/framepipe/tests/fixtures"
)

func TestTheLastRunsShareTheThreadsByTheirPackets(t *testing.T) {
	backlog := func(packets int) *run {
		r := &run{packets: make(chan fed, packets)}
		for range packets {
			r.packets <- fed{}
		}
		return r
	}
	// A plan for a range that was counted by decoding needs each of its packets.
	waiting := func(packets int) *plan {
		return &plan{last: packets - 1, decodedRange: index.Range{Decoded: true}, wanted: []int64{0}}
	}
	r := openFile(t, fixtures.Path("gops.mp4"), Options{Threads: 8, Sample: sample.Spec{Count: 1}})
	take(t, r, all)
	for name, c := range map[string]struct {
		planner *planner
		want    int
	}{
		"alone":                    {&planner{}, 8},
		"before a like run":        {&planner{waiting: []*plan{waiting(100)}}, 4},
		"after a like run":         {&planner{started: []*run{backlog(100)}}, 4},
		"after one that is ending": {&planner{started: []*run{backlog(10)}}, 8},
		"between two long runs":    {&planner{started: []*run{backlog(400)}, waiting: []*plan{waiting(300)}}, 1},
		"with more to come":        {&planner{openPlan: waiting(1)}, 1},
	} {
		c.planner.index = r.index
		if got := c.planner.shareOfThreads(100); got != c.want {
			t.Errorf("%s: %d threads, want %d", name, got, c.want)
		}
	}
}
