package main

import "testing"

func TestACutCountsOnlyAtItsFrameAndADissolveOnlyOnce(t *testing.T) {
	s := newScore()
	s.add([]boundary{{"cut", 10, 10}, {"cut", 20, 20}, {"dissolve", 30, 40}, {"fade", 50, 60}}, []int{10, 21, 32, 38})
	if got, want := s.String(), "1 of 2 | 0 of 0 | 1 of 1 | 0 of 1 | 2 | 0.500"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
