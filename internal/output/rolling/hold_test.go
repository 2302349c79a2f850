package rolling

import (
	"testing"
	"time"
)

func limited(location string, limits Limits) config {
	return config{Location: location, Limits: limits}
}

func (c *camera) expectInForce(w *Writer, want Limits) {
	c.t.Helper()
	w.at.mu.Lock()
	defer w.at.mu.Unlock()
	if r := w.at.retention; r == nil || r.limits != want {
		c.t.Fatalf("the retention is %+v, want the limits %+v", r, want)
	}
}

func TestAnEditThatIsNeverConfirmedDeletesNothing(t *testing.T) {
	for _, location := range []string{"a/{n}", "b/{n}"} {
		c := newCamera(t, t.TempDir())
		archive := append(numbered("a/%d", 0, 9), numbered("b/%d", 0, 9)...)
		c.plant(day, archive...)
		c.open(limited("a/{n}", Limits{Bytes: 1000}))
		c.Hold()
		w := c.open(limited(location, Limits{Age: time.Second, Bytes: 10}))
		c.Keep(c.at(location))
		c.settle(w)
		c.await(archive...)
	}
}

func TestHeldLimitsAreOnlyLoosenedUntilConfirmed(t *testing.T) {
	c := newCamera(t, t.TempDir())
	c.plant(time.Hour, numbered("%d", 0, 9)...)
	c.Confirm()
	c.open(limited("{n}", Limits{Age: day, Bytes: 1000}))
	for _, step := range [][2]Limits{
		{{Age: 2 * day, Bytes: 10}, {Age: 2 * day, Bytes: 1000}},
		{{Age: time.Second}, {Age: 2 * day}},
		{{Bytes: 30}, {}},
	} {
		c.Hold()
		c.expectInForce(c.open(limited("{n}", step[0])), step[1])
	}
	c.Confirm()
	c.await("7", "8", "9")
	c.open(limited("{n}", Limits{Bytes: 20}))
	c.await("8", "9")
}

func TestAnEditThatIsTakenBackLeavesTheOldLimits(t *testing.T) {
	before := limited("a/{n}", Limits{Bytes: 1000})
	for _, location := range []string{"a/{n}", "b/{n}"} {
		for _, restarts := range []bool{true, false} {
			c := newCamera(t, t.TempDir())
			old := c.open(before)
			c.Hold()
			edited := c.open(limited(location, Limits{Bytes: 10}))
			c.Keep(c.at(location))
			edited.Close()
			if restarts {
				old.Close()
				old = c.open(before)
			}
			c.Keep(c.at(before.Location))
			c.Confirm()
			c.expectInForce(old, before.Limits)
			if edited.at != old.at && edited.at.retention != nil {
				t.Errorf("%s is still retained", location)
			}
		}
	}
}
