package sample

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

// video has frames at these milliseconds, and a key frame every fourth.
type video struct {
	times []int64
	// furthest is the highest index that was asked for.
	furthest int64
}

func (v *video) At(index int64) (Timing, bool) {
	v.furthest = max(v.furthest, index)
	if index >= int64(len(v.times)) {
		return Timing{}, false
	}
	return Timing{v.times[index], index%4 == 0}, true
}

func (v *video) Known() int64          { return min(v.furthest+1, int64(len(v.times))) }
func (v *video) End() int64            { return v.times[len(v.times)-1] + 100 }
func (v *video) TicksPerSecond() int64 { return 1000 }

// steady has its times rounded as Matroska does.
func steady(frames int, rate float64) *video {
	v := &video{}
	for i := range frames {
		v.times = append(v.times, int64(math.Round(float64(i)*1000/rate)))
	}
	return v
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func at(text string) *big.Rat { return must(ParseSeconds(text)) }

// picked writes the indices, with a bar between clips.
func picked(s Spec, v *video) string {
	picks, err := s.Picks(v)
	if err != nil {
		return err.Error()
	}
	var words []string
	clip := int64(0)
	for pick := range picks {
		if pick.Clip != clip {
			words, clip = append(words, "|"), clip+1
		}
		words = append(words, fmt.Sprint(pick.Index))
	}
	return strings.Join(words, " ")
}

func TestPicks(t *testing.T) {
	for _, c := range []struct {
		spec Spec
		want string
	}{
		{Spec{}, "0 1 2 3 4 5 6 7 8 9"},
		{Spec{Start: at("0.2"), End: at("0.5")}, "2 3 4"},
		{Spec{Start: at("0.201"), End: at("0.501")}, "2 3 4"},
		{Spec{Start: at("0.2011"), End: at("0.5011")}, "3 4 5"},
		{Spec{Start: at("5")}, ""},
		{Spec{Every: 3, Start: at("0.1")}, "1 4 7"},
		{Spec{Rate: at("4")}, "0 3 5 8"},
		{Spec{Rate: at("4"), Start: at("0.05")}, "1 3 6 8"},
		{Spec{Rate: at("1e30"), End: at("0.3")}, "0 1 2"},
		{Spec{Rate: at("1e-30")}, "0"},
		{Spec{Count: 3}, "1 5 8"},
		{Spec{Count: 2, Start: at("0.6")}, "7 9"},
		{Spec{Count: 5, End: at("0.3")}, "0 1 2"},
		{Spec{Count: 5, End: at("0.3"), Short: Repeat}, "0 0 1 2 2"},
		{Spec{Count: 5, Start: at("7"), Short: Repeat}, ""},
		{Spec{Count: 11, Short: Fail}, "the video has 10 frames, and count asks for 11"},
		{Spec{Count: 2, End: at("0.1"), Short: Skip}, "skipped: from start to end the video has 1 frame, and count asks for 2"},
		{Spec{Frames: must(ParseFrames("9, 2-4,3,0"))}, "0 2 3 4 9"},
		{Spec{Frames: must(ParseFrames("0-9")), Start: at("0.7"), End: at("0.9")}, "7 8"},
		{Spec{Frames: must(ParseFrames("1,5-999999999999"))}, "there is no frame 999999999999: the video has 10 frames, counted from 0"},
		{Spec{Times: must(ParseTimes("0.55,0,0.198,0.199,0.25,0.99"))}, "0 1 2 5 9"},
		{Spec{Times: must(ParseTimes("0.1,0.5")), Start: at("0.3")}, "5"},
		{Spec{Times: must(ParseTimes("1"))}, "there is no frame at 1.000 s: the video ends at 1.000 s"},
		{Spec{Keyframes: true, Start: at("0.1")}, "4 8"},
		{Spec{Frames: must(ParseFrames("[]"))}, ""},
		{Spec{Times: must(ParseTimes("[]"))}, ""},
		{Spec{Times: must(ParseTimes("0.56,0,0.15,0.151,0.56,0.95")), Tolerance: at("0.05")}, "6 0 1 2 6 9"},
		{Spec{Times: must(ParseTimes("0.3")), Tolerance: at("0")}, "3"},
		{Spec{Times: must(ParseTimes("0.1,0.34")), Tolerance: at("0.039")}, "there is no frame within 0.039 s of 0.34 s: the nearest is frame 3, at 0.3 s"},
		{Spec{Times: must(ParseTimes("2")), Tolerance: at("1")}, "there is no frame within 1 s of 2 s: the nearest is frame 9, at 0.9 s"},
		{Spec{Times: must(ParseTimes("0.1")), Tolerance: at("0.1"), Start: at("0.3")}, "there is no frame within 0.1 s of 0.1 s: the nearest is frame 3, at 0.3 s"},
		{Spec{Times: must(ParseTimes("0.1")), Tolerance: at("9"), Start: at("3")}, "there is no frame for 0.1 s: none lies from start to end"},
		{Spec{Times: must(ParseTimes("0.8,0.1,0.1")), Tolerance: at("0.1"), ClipLength: 3}, "7 8 9 | 1 2 3 | 1 2 3"},
		{Spec{Times: must(ParseTimes("0.9")), Tolerance: at("0.1"), ClipLength: 3}, "there is no start of a clip within 0.1 s of 0.9 s: the nearest is frame 7, at 0.7 s"},
		{Spec{Every: 4, ClipLength: 3}, "0 1 2 | 4 5 6"},
		{Spec{Every: 4, ClipLength: 3, Short: Repeat}, "0 1 2 | 4 5 6"},
		{Spec{Rate: at("2.5"), ClipLength: 3}, "0 1 2 | 4 5 6"},
		{Spec{Keyframes: true, ClipLength: 2}, "0 1 | 4 5 | 8 9"},
		{Spec{Keyframes: true, ClipLength: 3}, "0 1 2 | 4 5 6"},
		{Spec{Frames: must(ParseFrames("1,7-9")), ClipLength: 3}, "1 2 3 | 7 8 9"},
		{Spec{Times: must(ParseTimes("0.9,0.8")), ClipLength: 3, Short: Repeat}, "7 8 9 | 7 8 9"},
		{Spec{Count: 2, ClipLength: 3, ClipStride: 2}, "1 3 5 | 4 6 8"},
		{Spec{Count: 1, ClipLength: 3, End: at("0.4")}, "1 2 3"},
		{Spec{Count: 3, ClipLength: 2, ClipStride: 8}, "0 8 | 1 9"},
		{Spec{Count: 3, ClipLength: 2, ClipStride: 8, Short: Repeat}, "0 8 | 1 9 | 1 9"},
		{Spec{Count: 3, ClipLength: 2, ClipStride: 8, Short: Fail}, "the video has room for 2 clips, and count asks for 3"},
		{Spec{Count: 3, ClipLength: 5, ClipStride: 4}, "0 4 8"},
		{Spec{Count: 2, ClipLength: 4, ClipStride: 4, Short: Repeat}, "0 4 8 8 | 0 4 8 8"},
		{Spec{Every: 2, ClipLength: 5, ClipStride: 4}, "0 4 8"},
		{Spec{Count: 1, ClipLength: 5, ClipStride: 4}, "0 4 8"},
		{Spec{Count: 1, ClipLength: 5, ClipStride: 4, Short: Repeat}, "0 4 8 8 8"},
		{Spec{Count: 1, ClipLength: 3, ClipRate: at("4")}, "2 4 7"},
		{Spec{Every: 4, ClipLength: 5, ClipRate: at("25")}, "0 0 0 1 1 | 4 4 4 5 5 | 8 8 8 9 9"},
		{Spec{ClipLength: 5, ClipRate: at("5"), Short: Fail}, "0 2 4 6 8 | 1 3 5 7 9"},
		{Spec{Frames: must(ParseFrames("9")), ClipLength: 4, ClipRate: at("20")}, "8 8 9 9"},
		{Spec{ClipLength: 3, ClipRate: at("5"), Start: at("0.2"), End: at("0.8")}, "2 4 6 | 3 5 7"},
		{Spec{Count: 2, ClipLength: 5, ClipRate: at("3")}, "0 3 6"},
		{Spec{Count: 2, ClipLength: 5, ClipRate: at("3"), Short: Repeat}, "0 3 6 6 6 | 0 3 6 6 6"},
		{Spec{ClipLength: 5, ClipRate: at("3"), Short: Skip}, "skipped: the video has 3 frames at 3 a second, and a clip has 5"},
		{Spec{ClipLength: 2, ClipRate: at("3"), Start: at("5"), Short: Fail}, "from start to end the video has 0 frames at 3 a second, and a clip has 2"},
		{Spec{ClipLength: 2, ClipRate: at("1e-30"), Start: at("0.3")}, "3"},
		{Spec{Count: 1, ClipLength: 2, ClipRate: at("1e30")}, "5 5"},
		{Spec{MaxFrames: 3}, "1 5 8"},
		{Spec{MaxFrames: 10}, "0 1 2 3 4 5 6 7 8 9"},
		{Spec{Rate: at("4"), MaxFrames: 2}, "3 8"},
		{Spec{Rate: at("4"), MaxFrames: 5, Short: Fail}, "0 3 5 8"},
		{Spec{Keyframes: true, MaxFrames: 1}, "4"},
		{Spec{Start: at("5"), MaxFrames: 1}, ""},
		{Spec{ClipLength: 3, MaxFrames: 8}, "2 3 4 | 6 7 8"},
		{Spec{ClipLength: 11, Short: Fail}, "the video has 10 frames, and a clip spans 11"},
		{Spec{Count: 1, ClipLength: 10, Short: Fail}, "0 1 2 3 4 5 6 7 8 9"},
	} {
		if got := picked(c.spec, steady(10, 10)); got != c.want {
			t.Errorf("%+v: got %q, want %q", c.spec, got, c.want)
		}
	}
	if _, err := (&Spec{Count: 11, Short: Skip}).Picks(steady(10, 10)); !errors.Is(err, ErrSkipped) {
		t.Errorf("got %v", err)
	}
}

func clipStarts(s Spec, v *video) (starts []int64) {
	for pick := range must(s.Picks(v)) {
		if pick.Position == 0 {
			starts = append(starts, pick.Index)
		}
	}
	return starts
}

func TestClipsAreSpreadOverTheStartsThatFit(t *testing.T) {
	v := steady(120, 30)
	for count, want := range map[int]string{1: "[30]", 10: "[3 9 15 21 27 33 39 45 51 57]"} {
		if got := fmt.Sprint(clipStarts(Spec{Count: count, ClipLength: 16, ClipStride: 4}, v)); got != want {
			t.Errorf("%d clips start at %s, want %s", count, got, want)
		}
	}
	var drawn [60]int
	for seed := range 6000 {
		drawn[clipStarts(Spec{Count: 1, Seed: &seed, ClipLength: 16, ClipStride: 4}, v)[0]]++
	}
	// Each start expects 100 draws, with a standard deviation of 10.
	if slices.Min(drawn[:]) < 60 || slices.Max(drawn[:]) > 140 {
		t.Errorf("the starts were drawn %v times", drawn)
	}
}

func TestAToleranceTakesTheNearestFrameForEachTime(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 500 {
		v := &video{times: []int64{0}}
		for range random.IntN(30) {
			v.times = append(v.times, v.times[len(v.times)-1]+1+random.Int64N(200))
		}
		spec := Spec{Tolerance: at("10")}
		var want []Pick
		for range 1 + random.IntN(6) {
			ms := random.Int64N(4000)
			nearest := slices.MinFunc(v.times, func(a, b int64) int { return int(max(a-ms, ms-a) - max(b-ms, ms-b)) })
			spec.Times = append(spec.Times, big.NewRat(ms, 1000))
			want = append(want, Pick{Index: int64(slices.Index(v.times, nearest)), RequestedTime: time.Duration(ms) * time.Millisecond})
		}
		if got := slices.Collect(must(spec.Picks(v))); !slices.Equal(got, want) {
			t.Fatalf("on %v: got %v, want %v", v.times, got, want)
		}
	}
}

func TestAVideosOwnRateKeepsEveryFrame(t *testing.T) {
	for _, text := range []string{"30", "30000/1001", "24000/1001", "60", "120"} {
		rate, _ := at(text).Float64()
		if v := steady(20000, rate); picked(Spec{Rate: at(text)}, v) != picked(Spec{}, v) {
			t.Errorf("fps %s drops frames", text)
		}
	}
}

func TestRateFollowsItsDefinition(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		v := &video{times: []int64{0}}
		for range 30 {
			v.times = append(v.times, v.times[len(v.times)-1]+1+random.Int64N(1+random.Int64N(300)))
		}
		start, frames, seconds := random.Int64N(500), 1+random.Int64N(60), 1+random.Int64N(3)
		var want []string
		for k := range int64(1000) {
			if i := slices.IndexFunc(v.times, func(time int64) bool { return (time+1-start)*frames >= 1000*k*seconds }); i >= 0 {
				want = append(want, fmt.Sprint(i))
			}
		}
		spec := Spec{Start: big.NewRat(start, 1000), Rate: big.NewRat(frames, seconds)}
		if got, want := picked(spec, v), strings.Join(slices.Compact(want), " "); got != want {
			t.Fatalf("%+v on %v: got %s, want %s", spec, v.times, got, want)
		}
	}
}

func TestSeed(t *testing.T) {
	seeded := func(seed int, name string) string {
		return picked(Spec{Count: 4, Seed: &seed, Name: name}, steady(1000, 10))
	}
	// Worked out with sha256sum. Data sets are rebuilt from their seeds, so these must not change.
	if got := seeded(7, "cats/a"); got != "114 336 584 810" {
		t.Errorf("got %s", got)
	}
	if seeded(8, "cats/a") == seeded(7, "cats/a") || seeded(7, "cats/b") == seeded(7, "cats/a") {
		t.Error("the seed or the name changes nothing")
	}
}

func TestSamplersLookNoFurtherThanTheyMust(t *testing.T) {
	for _, spec := range []Spec{
		{End: at("1")}, {Every: 1000, End: at("1")}, {Count: 3, End: at("1")}, {Rate: at("0.01"), End: at("1")},
		{Frames: []Span{{10, 10}}}, {Times: []*big.Rat{at("0.9")}}, {Frames: []Span{{2, 2}}, ClipLength: 5, ClipStride: 2},
	} {
		v := steady(100, 10)
		picked(spec, v)
		if v.furthest != 10 {
			t.Errorf("%+v looks at frame %d", spec, v.furthest)
		}
	}
}

func TestParsing(t *testing.T) {
	for text, want := range map[string]string{"2.5": "5/2", " .5 ": "1/2", "1/3": "1/3", "010/08": "5/4", "1:30": "90/1", "1:02:03.5": "7447/2", "1e-3": "1/1000", "08": "8/1"} {
		if got := at(text).String(); got != want {
			t.Errorf("%q is %s, want %s", text, got, want)
		}
	}
	for _, text := range []string{"-1", "1/0", "abc", "1e999999999", "0x10", "1:75", "nan", "1,,2", "1;2"} {
		_, timeErr := ParseTimes(text)
		_, rateErr := ParseRate(text)
		if _, framesErr := ParseFrames(text); timeErr == nil || rateErr == nil || framesErr == nil {
			t.Errorf("%q was accepted: %v, %v, %v", text, timeErr, rateErr, framesErr)
		}
	}
	if _, err := ParseFrames("5-2"); err == nil {
		t.Error("a backward range was accepted")
	}
	if _, err := ParseRate("0"); err == nil {
		t.Error("a rate of 0 was accepted")
	}
}
