package sample

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// listedIn is a plain reading of a list that ParseFrames has taken.
func listedIn(list string) (spans []Span) {
	for item := range strings.SplitSeq(list, ",") {
		ends := strings.FieldsFunc(item, func(r rune) bool { return r < '0' || r > '9' })
		if len(ends) > 0 {
			first, _ := strconv.ParseInt(ends[0], 10, 64)
			last, _ := strconv.ParseInt(ends[len(ends)-1], 10, 64)
			spans = append(spans, Span{first, last})
		}
	}
	return spans
}

func holds(spans []Span, index int64) bool {
	return slices.ContainsFunc(spans, func(s Span) bool { return s.First <= index && index <= s.Last })
}

func FuzzFrameLists(f *testing.F) {
	for _, seed := range []string{"", "0,10,20-29", " 7 - 9 , 8,3,", "5-1", "1,,2", "0-999999999999999999,4", "3-4,5-6,4-5", "-1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, list string) {
		spans, err := ParseFrames(list)
		if err != nil || list == NoFrames {
			return
		}
		var spelled []string
		for i, s := range spans {
			if s.First < 0 || s.Last < s.First || i > 0 && s.First <= spans[i-1].Last {
				t.Fatalf("%v is out of order, or has an index twice", spans)
			}
			spelled = append(spelled, fmt.Sprintf("%d-%d", s.First, s.Last))
		}
		listed := listedIn(list)
		for _, s := range slices.Concat(listed, spans) {
			for _, index := range []int64{s.First - 1, s.First, s.Last, s.Last + 1} {
				if holds(spans, index) != holds(listed, index) {
					t.Fatalf("%v and the list differ on %d", spans, index)
				}
			}
		}
		if again, err := ParseFrames(strings.Join(spelled, ",")); err != nil || !slices.Equal(again, spans) {
			t.Fatalf("%v is read back as %v: %v", spans, again, err)
		}
	})
}

// roughly reads a time that ParseSeconds has taken, in floating point.
func roughly(text string) (seconds float64) {
	above, below, isFraction := strings.Cut(strings.TrimSpace(text), "/")
	for part := range strings.SplitSeq(above, ":") {
		value, _ := strconv.ParseFloat(part, 64)
		seconds = 60*seconds + value
	}
	if isFraction {
		return seconds / roughly(below)
	}
	return seconds
}

// tenths is a second of video, at ten frames a second.
type tenths struct{}

func (tenths) At(index int64) (Timing, bool) { return Timing{Time: index}, index < 10 }
func (tenths) Known() int64                  { return 10 }
func (tenths) End() int64                    { return 10 }
func (tenths) TicksPerSecond() int64         { return 10 }

func FuzzTimesAndRates(f *testing.F) {
	for _, seed := range []string{"", "2.5", "0.9,.1,", "1:02:30.5", "30000/1001", "1e-3", "1e99", "1/0", "0", "010/08", "0:00.", "1:60"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		specs := []Spec{}
		if times, err := ParseTimes(text); err == nil && len(times) > 0 {
			var want []float64
			for _, item := range items(text) {
				want = append(want, roughly(item))
			}
			if !slices.EqualFunc(times, want, func(exact *big.Rat, rough float64) bool {
				got, _ := exact.Float64()
				return got >= 0 && math.Abs(got-rough) <= rough*1e-12
			}) {
				t.Fatalf("got %v, want about %v", times, want)
			}
			specs = append(specs, Spec{Times: times}, Spec{Start: times[0]}, Spec{End: times[0]})
		}
		if rate, err := ParseRate(text); err == nil && rate != nil {
			specs = append(specs, Spec{Rate: rate})
		}
		for _, spec := range specs {
			picks, err := spec.Picks(tenths{})
			if err != nil {
				continue
			}
			last := int64(-1)
			for pick := range picks {
				if pick.Index <= last || pick.Index >= 10 {
					t.Fatalf("%+v picks %d after %d", spec, pick.Index, last)
				}
				last = pick.Index
			}
		}
	})
}
