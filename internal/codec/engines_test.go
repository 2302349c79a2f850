package codec

import (
	"testing"

	"github.com/framepipe/framepipe/internal/backend"
)

// fill starts runs until one would have to wait.
func fill(s *Share, bytes int64) (started []*Slot) {
	for {
		b, _ := s.tryAcquire(bytes)
		if b == nil {
			return started
		}
		started = append(started, b)
	}
}

func TestFilesShareTheEnginesAndTheRoom(t *testing.T) {
	e := newEngines(7, 100)
	expect := func(what string, started []*Slot, want int) []*Slot {
		t.Helper()
		if len(started) != want {
			t.Fatalf("%s: %d runs started, want %d", what, len(started), want)
		}
		return started
	}
	end := func(started []*Slot) {
		for _, b := range started {
			b.ReleaseEngine()
			b.ReleaseMemory()
		}
	}
	first := e.join()
	end(expect("short of room", fill(first, 40), 3))
	end(expect("larger than the room", fill(first, 101), 1))
	alone := expect("alone", fill(first, 1), 8)

	second := e.join()
	late := expect("beside a file that has every engine", fill(second, 1), 1)
	late[0].ReleaseEngine()
	expect("ahead of its reader, with no engine idle", fill(second, 1), 0)
	late[0].ReleaseMemory()
	end(alone)
	end(expect("beside an idle file", fill(second, 1), 7))
	first.leave()
	second.leave()
	if e.busy != 0 || e.reserved != 0 {
		t.Errorf("%d engines and %d bytes are still held", e.busy, e.reserved)
	}
}

func TestRefusedFilesShareTheSpareCores(t *testing.T) {
	defer func(cores int) { backend.Cores = cores }(backend.Cores)
	backend.Cores = 16
	var c cores
	c.feeding.Store(8)
	first, leave := c.share()
	second, _ := c.share()
	leave()
	c.feeding.Store(40)
	if crowded, _ := c.share(); first != 13 || second != 7 || crowded != 1 {
		t.Errorf("%d, %d and %d threads", first, second, crowded)
	}
}
