package dryrun

import (
	"slices"
	"testing"

	"github.com/framepipe/framepipe/internal/batch"
)

func TestALongInputAmongManyCountsForItsFrames(t *testing.T) {
	due, counts := make([]*batch.Due, 101), slices.Repeat([]int64{10}, 101)
	due[40], counts[40] = &batch.Due{}, 3000
	var long, all float64
	picked := pickByFrames(due, counts)
	for _, m := range picked {
		if all += m.weight; m.Due != nil {
			long = m.weight
		}
	}
	if len(picked) > mostMeasured || long/all != 0.75 {
		t.Errorf("%d inputs are picked, and the one with 3/4 of the frames weighs %v of %v", len(picked), long, all)
	}
}

func TestSize(t *testing.T) {
	for bytes, want := range map[float64]string{640: "640 bytes", 999: "1.0 kB", 51_400: "51 kB", 1_640_000: "1.6 MB", 234e9: "230 GB"} {
		if got := size(bytes); got != want {
			t.Errorf("%v is %s, want %s", bytes, got, want)
		}
	}
}
