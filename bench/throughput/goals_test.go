package main

import (
	"strings"
	"testing"
)

func TestEachGoalIsJudgedAgainstItsOwnBase(t *testing.T) {
	// A second of start-up, and then 5,000 frames a second.
	steady := timing{20000, 5}.beyond(timing{5000, 2}).rate()
	f := figures{
		decodeOnly: 5400, encodeOnly: 4000,
		small:   jobRates{many: steady, long: 4800, whole: 4000, ffmpeg: 1000},
		full:    jobRates{many: 3600, long: timing{20000, 5}.beyond(timing{}).rate(), whole: 2900, ffmpeg: 1000},
		kernels: map[kernelCase]float64{{"1920x1080", "copy"}: 2000, {"1920x1080", "1920x1080_I420"}: 1500},
	}
	for i, want := range []string{
		"5000 / 5400 = 0.926, goal 0.9: met", "4800 / 5400 = 0.889, goal 0.9: MISSED",
		"3600 / 4000 = 0.900, goal 0.9: met", "not measured",
		"1500 / 2000 = 0.750, goal 0.7: met", "not measured",
		"4000 / 1000 = 4.000, goal 3: met", "2900 / 1000 = 2.900, goal 3: MISSED",
	} {
		if g := f.goals()[i]; strings.TrimSpace(g.verdict()) != want {
			t.Errorf("%s: %s, want %s", g.name, g.verdict(), want)
		}
	}
}
