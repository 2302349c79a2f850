package sample

import (
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestAClipRateFollowsTheTimestamps(t *testing.T) {
	v := &video{times: []int64{0, 10, 20, 100, 450, 501, 520, 600}}
	want := "0 3 3 3 | 1 3 3 3 | 2 3 3 3 | 3 3 3 3"
	if got := picked(Spec{ClipLength: 4, ClipRate: at("10")}, v); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	want = "0 3 5 | 1 3 5 | 2 3 6 | 3 3 7"
	if got := picked(Spec{ClipLength: 3, ClipRate: at("4")}, v); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAClipRateThatDividesTheVideosIsAStride(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 2000 {
		rate := []*big.Rat{at("10"), at("30000/1001"), at("60"), at("1000")}[random.IntN(4)]
		perSecond, _ := rate.Float64()
		v := steady(200, perSecond)
		byStride := Spec{
			Count: 1 + random.IntN(4), ClipLength: 1 + random.IntN(9), ClipStride: 1 + random.IntN(9), Short: Short(random.IntN(2)),
			End: new(big.Rat).Quo(big.NewRat(2+random.Int64N(150), 1), rate),
		}
		byRate := byStride
		byRate.ClipStride, byRate.ClipRate = 0, new(big.Rat).Quo(rate, big.NewRat(int64(byStride.ClipStride), 1))
		if got, want := picked(byRate, v), picked(byStride, v); got != want {
			t.Fatalf("%+v at %s a second:\n got %s\nwant %s", byStride, rate, got, want)
		}
	}
}

func TestCappedFramesKeepTheirRequestedTimes(t *testing.T) {
	spec := Spec{Times: must(ParseTimes("0.9,0.52,0,0.11")), Tolerance: at("0.05"), MaxFrames: 2}
	want := []Pick{{Index: 5, RequestedTime: 520 * time.Millisecond}, {Index: 1, RequestedTime: 110 * time.Millisecond}}
	if got := slices.Collect(must(spec.Picks(steady(10, 10)))); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestClipRatesAndCapsThatAreRefused(t *testing.T) {
	for want, err := range map[string]error{
		"clip-fps needs clip-length":        (&Spec{ClipRate: at("8")}).Check(),
		"clip-fps and clip-stride exclude":  (&Spec{ClipRate: at("8"), ClipLength: 2, ClipStride: 2}).Check(),
		"15 has no room for one of 16":      (&Spec{MaxFrames: 15, ClipLength: 16}).Check(),
		"max-frames needs a video of known": (&Spec{MaxFrames: 15}).CheckLive(),
		"clip-fps works only on files":      (&Spec{ClipRate: at("8"), ClipLength: 2}).CheckLive(),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
