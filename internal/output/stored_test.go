package output

import (
	"slices"
	"testing"
)

func TestFilesAreAnnouncedInOrderAndOnlyIfWhole(t *testing.T) {
	var told []int64
	a := newAnnouncer(Job{Stored: func(frames []Stored) { told = append(told, frames[0].Frame) }}, Stage{})
	for i := range int64(4) {
		a.queue(frameOf(i, nil), Entry{})
	}
	for _, step := range []struct {
		turn  int
		whole bool
		want  []int64
	}{{2, true, nil}, {0, true, []int64{0}}, {1, false, []int64{0, 2}}, {3, true, []int64{0, 2, 3}}} {
		a.ended(step.turn, step.whole)
		if !slices.Equal(told, step.want) {
			t.Fatalf("after %+v, the listener has had %v", step, told)
		}
	}
	if garbage := testing.AllocsPerRun(1000, func() { told = told[:0]; a.ended(a.queue(frameOf(0, nil), Entry{}), true) }); garbage != 0 {
		t.Errorf("each frame allocates %v times", garbage)
	}
}
