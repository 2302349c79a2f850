package file

import (
	"testing"

	"github.com/framepipe/framepipe/internal/codec"
)

func TestTheLastRunsShareTheThreadsByTheirPackets(t *testing.T) {
	backlog := func(packets int) *run {
		r := &run{packets: make(chan fed, packets)}
		for range packets {
			r.packets <- fed{}
		}
		return r
	}
	// A plan whose packets are all references needs each of them.
	waiting := func(packets int) *plan { return &plan{last: packets - 1} }
	x := &index{decoders: &codec.Decoders{Threads: 8}, packets: &packetTable{infos: make([]packetInfo, 300)}}
	for name, c := range map[string]struct {
		planner *planner
		want    int
	}{
		"alone":                    {&planner{}, 8},
		"before a like run":        {&planner{waiting: []*plan{waiting(100)}}, 4},
		"after a like run":         {&planner{started: []*run{backlog(100)}}, 4},
		"after one that is ending": {&planner{started: []*run{backlog(10)}}, 8},
		"between two long runs":    {&planner{started: []*run{backlog(400)}, waiting: []*plan{waiting(300)}}, 1},
		"with more to come":        {&planner{growing: waiting(1)}, 1},
	} {
		c.planner.index = x
		if got := c.planner.shareOfThreads(100); got != c.want {
			t.Errorf("%s: %d threads, want %d", name, got, c.want)
		}
	}
}
