package demux

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/frame"
)

var milliseconds = frame.Ratio{Num: 1, Den: 1000}

func TestClock(t *testing.T) {
	const none = libav.NoTimestamp
	for name, c := range map[string]struct{ stamps, want []libav.Timestamp }{
		"late start":    {[]libav.Timestamp{1400, 1440, 1500}, []libav.Timestamp{0, 40, 100}},
		"negative":      {[]libav.Timestamp{-80, -40, 10}, []libav.Timestamp{0, 40, 90}},
		"none at all":   {[]libav.Timestamp{none, none, none}, []libav.Timestamp{0, 40, 80}},
		"a gap":         {[]libav.Timestamp{100, none, 250}, []libav.Timestamp{0, 40, 150}},
		"none at first": {[]libav.Timestamp{none, 700, 710}, []libav.Timestamp{0, 40, 50}},
		"backward":      {[]libav.Timestamp{500, 560, 20, 30}, []libav.Timestamp{0, 60, 100, 110}},
		"repeated":      {[]libav.Timestamp{0, 0, 40}, []libav.Timestamp{0, 40, 80}},
		"absurd":        {[]libav.Timestamp{0, math.MaxInt64 - 9, math.MaxInt64, none + 1}, []libav.Timestamp{0, 40, 49, 51}},
	} {
		clock := NewClock(milliseconds, frame.Ratio{Num: 25, Den: 1})
		var got []libav.Timestamp
		for _, stamp := range c.stamps {
			got = append(got, libav.Timestamp(clock.Duration(clock.Next(stamp)).Milliseconds()))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

func TestClockDoesNotDrift(t *testing.T) {
	clock, last := NewClock(milliseconds, frame.Ratio{Num: 30000, Den: 1001}), int64(0)
	for range 3_000_001 {
		last = clock.Next(libav.NoTimestamp)
	}
	if got := clock.Duration(last); got != 100_100*time.Second {
		t.Errorf("frame 3,000,000 is at %v", got)
	}
}
