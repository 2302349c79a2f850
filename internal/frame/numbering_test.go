package frame

import (
	"math/rand/v2"
	"testing"
	"time"
)

func positionOf(id Identity) Position { return Position{id.Index, id.Clip, id.Measures.Shot, id.Time} }

func TestNumberingGoesOnFromAPosition(t *testing.T) {
	var n Numbering
	expect := func(index int64, want Position) {
		t.Helper()
		id := Identity{Input: Input{Name: "a"}, Index: index, Time: time.Duration(index) * time.Second, Captured: time.Unix(7, 0)}
		if got := n.Next(id); positionOf(got) != want || got.Input != id.Input || got.Captured != id.Captured {
			t.Fatalf("frame %d became %+v, want %+v", index, got, want)
		}
	}
	expect(0, Position{})
	n.Raise(Position{Index: 100})
	n.Raise(Position{Index: 50, Time: time.Minute})
	expect(2, Position{Index: 100, Time: time.Minute})
	expect(5, Position{Index: 103, Time: 63 * time.Second})
	n.Raise(Position{Index: 104, Time: time.Minute})
	expect(6, Position{Index: 104, Time: 64 * time.Second})
	n.Restart()
	expect(0, Position{Index: 105, Time: 64001 * time.Millisecond})
}

func TestNumberingStartsANewClipAfterARestart(t *testing.T) {
	var n Numbering
	n.Next(Identity{Clip: 3})
	n.Restart()
	if first, second := n.Next(Identity{}), n.Next(Identity{Index: 1}); first.Clip != 4 || second.Clip != 4 {
		t.Errorf("clips %d and %d", first.Clip, second.Clip)
	}
}

func TestNumberingNeverRepeatsAnIndexOrAMillisecond(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	var n Numbering
	var in Identity
	last, floor := Identity{Index: -1, Time: -time.Second}, Position{}
	for range 10000 {
		switch random.IntN(10) {
		case 0:
			n.Restart()
			in = Identity{}
		case 1:
			raised := Position{Index: last.Index + random.Int64N(20) - 10, Time: last.Time + time.Duration(random.Int64N(2e9)-1e9)}
			n.Raise(raised)
			floor = floor.Max(raised)
		default:
			out := n.Next(in)
			if at := positionOf(out); out.Index <= last.Index || out.Time < last.Time+time.Millisecond || at.Max(floor) != at || out.Clip != 0 {
				t.Fatalf("%+v follows %+v, above %+v", out, last, floor)
			}
			last, in.Index, in.Time = out, in.Index+1+random.Int64N(3), in.Time+time.Duration(1e6+random.Int64N(4e7))
		}
	}
}
