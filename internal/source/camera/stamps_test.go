package camera

import (
	"slices"
	"testing"
	"time"
)

func TestStampsKeepTheSpacingAndFollowTheClock(t *testing.T) {
	const left = -1
	for name, c := range map[string]struct{ pts, due, base, want []time.Duration }{
		"a late start":        {pts: ms(0, 40, 80), due: ms(3000, 3040, 3080), want: ms(3000, 3040, 3080)},
		"jitter":              {pts: ms(0, 40, 80, 120), due: ms(500, 630, 631, 632), want: ms(500, 540, 580, 620)},
		"a camera that lags":  {pts: ms(0, 40, 80), due: ms(0, 2000, 2040), want: ms(0, 1900, 1940)},
		"an opening burst":    {pts: ms(0, 100, 200, 300), due: ms(0, 0, 0, 0), want: ms(0, 100, 190, 280)},
		"a frame before zero": {pts: ms(0, 40), due: ms(-30, 10), want: ms(0, 40)},
		"a pause":             {pts: ms(0, 40, 1000, 1040, 1080), due: ms(100, -860, 100, 140, 190), base: ms(0, 1000, 1000, 1000, 1000), want: ms(100, left, left, 140, 180)},
	} {
		var stamps Stamps
		var got []time.Duration
		bases := append(c.base, make([]time.Duration, len(c.pts))...)
		for i, pts := range c.pts {
			stamp, wanted := stamps.Next(pts, c.due[i], bases[i])
			if !wanted {
				stamp = left * time.Millisecond
			}
			got = append(got, stamp)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: the stamps are %v, want %v", name, got, c.want)
		}
	}
}

func TestStampsDoNotDriftWithACamerasClock(t *testing.T) {
	for _, period := range []time.Duration{39900 * time.Microsecond, 40100 * time.Microsecond} {
		var stamps Stamps
		for i := range time.Duration(100000) {
			if stamp, _ := stamps.Next(i*40*time.Millisecond, i*period, 0); (stamp - i*period).Abs() > jitter {
				t.Fatalf("frame %d is due at %v, and stamped %v", i, i*period, stamp)
			}
		}
	}
}

func ms(counts ...time.Duration) []time.Duration {
	for i := range counts {
		counts[i] *= time.Millisecond
	}
	return counts
}
