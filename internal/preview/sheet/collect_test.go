package sheet

import (
	"fmt"
	"testing"
	"time"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/records"
)

func deliver(c *collector, name string, index int64) {
	_ = c.receive(output.Delivery{Identity: frame.Identity{Input: frame.Input{Name: name}, Index: index}})
}

func TestAnyNumberOfFramesIsSpreadEvenlyInBoundedMemory(t *testing.T) {
	for _, count := range []int64{101, 799, 802, 250_000} {
		c := newCollector(records.Whole)
		for index := range count {
			deliver(c, "a", index)
			if held := len(c.streams[streamKey{input: frame.Input{Name: "a"}}].tiles); held > mostKept+1 {
				t.Fatalf("%d frames are held", held)
			}
		}
		p := c.page()
		if len(p.tiles) != MostFrames || p.contents != "100 of the frames, evenly spread" {
			t.Fatalf("%d frames give %d tiles, %q", count, len(p.tiles), p.contents)
		}
		for i, tile := range p.tiles {
			if part := tile.Index * MostFrames / count; part != int64(i) && part != int64(i-1) {
				t.Errorf("tile %d of %d frames is frame %d", i, count, tile.Index)
			}
		}
	}
}

func TestTilesAreInOrderAndNamedOnlyWhereThereAreSeveralInputs(t *testing.T) {
	c := newCollector(records.Whole)
	describe := func() (text string) {
		p := c.page()
		for _, tile := range p.tiles {
			text += fmt.Sprint(tile.label, "#", tile.Index, " ")
		}
		return text + p.title + ", " + p.contents
	}
	deliver(c, "dogs/b", 5)
	if got := describe(); got != "#5 dogs/b, 1 frame" {
		t.Error(got)
	}
	deliver(c, "cats/a", 7)
	deliver(c, "dogs/b", 9)
	if got := describe(); got != "cats/a#7 dogs/b#5 dogs/b#9 2 inputs, 3 frames" {
		t.Error(got)
	}
}

func TestClock(t *testing.T) {
	at := 119_999_600 * time.Microsecond
	if short, long := clock(at, at), clock(at, time.Hour); short != "2:00.000" || long != "0:02:00.000" {
		t.Errorf("got %s and %s", short, long)
	}
}
