package sample

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

// pickedLive is picked, for frames that come one at a time.
func pickedLive(s Spec, v *video) string {
	var live Live
	var clips [][]int64
	var singles []int64
	var gathered Clips
	for i, ms := range v.times {
		verdict := live.Judge(&s, int64(i), time.Duration(ms)*time.Millisecond, i%4 == 0)
		if verdict == Ended {
			break
		} else if s.ClipLength == 0 && verdict == Chosen {
			singles = append(singles, int64(i))
		} else if s.ClipLength > 0 && verdict != Outside {
			if clip := gathered.Add(&s, int64(i), verdict == Chosen); clip != nil {
				clips = append(clips, clip)
			}
		}
	}
	late, err := gathered.Finish(&s)
	if err != nil {
		return err.Error()
	} else if singles != nil {
		clips = append(clips, singles)
	} else if late != nil {
		clips = append(clips, late)
	}
	var words []string
	for _, clip := range clips {
		words = append(words, strings.Trim(fmt.Sprint(clip), "[]"))
	}
	return strings.Join(words, " | ")
}

func TestLiveFramesAreChosenAsAFilesAre(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 1))
	for range 3000 {
		v := steady(20+random.IntN(80), []float64{10, 25, 30000.0 / 1001}[random.IntN(3)])
		var s Spec
		switch random.IntN(4) {
		case 0:
			s.Every = 1 + random.IntN(9)
		case 1:
			s.Rate = big.NewRat(1+random.Int64N(40), 1+random.Int64N(3))
		case 2:
			s.Keyframes = true
		}
		if random.IntN(2) == 0 {
			s.Start = big.NewRat(random.Int64N(500), 1000)
			s.End = new(big.Rat).Add(s.Start, big.NewRat(101+random.Int64N(2000), 1000))
		}
		if random.IntN(2) == 0 {
			s.ClipLength, s.ClipStride, s.Short = 1+random.IntN(6), 1+random.IntN(5), Short(random.IntN(4))
		}
		if got, want := pickedLive(s, v), picked(s, v); got != want {
			t.Fatalf("%+v on %d frames:\n got %s\nwant %s", s, len(v.times), got, want)
		}
	}
}

func TestANewSamplerTakesOverInPhase(t *testing.T) {
	specs, v := []Spec{{Every: 3}, {Rate: big.NewRat(7, 2)}, {Every: 5}, {Keyframes: true}}, steady(200, 25)
	var live Live
	for i, ms := range v.times {
		s := specs[i/7%len(specs)]
		want := slices.Contains(strings.Fields(picked(s, v)), fmt.Sprint(i))
		if got := live.Judge(&s, int64(i), time.Duration(ms)*time.Millisecond, i%4 == 0) == Chosen; got != want {
			t.Errorf("frame %d under %+v: chosen is %v", i, s, got)
		}
	}
}

func TestNoClipSpansAGap(t *testing.T) {
	s := Spec{ClipLength: 3, ClipStride: 2}
	var c Clips
	var got [][]int64
	for _, index := range []int64{0, 1, 2, 3, 4, 5, 6, 9, 10, 11, 12, 13, 14} {
		if clip := c.Add(&s, index, index%3 == 0); clip != nil {
			got = append(got, clip)
		}
	}
	if fmt.Sprint(got) != "[[0 2 4] [9 11 13]]" || c.Needs(13) || !c.Needs(12) {
		t.Errorf("the clips are %v; frame 12 is needed: %v, and 13: %v", got, c.Needs(12), c.Needs(13))
	}
}
