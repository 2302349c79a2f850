package main

import (
	"slices"
	"testing"
)

func TestRanges(t *testing.T) {
	if got := ranges([]int{0, 10, 20, 21, 22, 24, 25}); got != "0,10,20-22,24-25" {
		t.Error(got)
	}
}

func TestPlacesFitAndDoNotOverlap(t *testing.T) {
	for seed := range uint64(200) {
		frames := leastFrames + int(seed%20)
		starts := randomPlaces(frames, seed)
		for i, end := range append(slices.Clone(starts[1:]), frames) {
			if starts[i] < 0 || starts[i]+longestPlace > end {
				t.Fatalf("seed %d: places at %v in %d frames", seed, starts, frames)
			}
		}
	}
}

func TestAPipeMustGiveExactlyItsFrames(t *testing.T) {
	for text, good := range map[string]bool{"abcdef": true, "abc": false, "abcde": false, "abcdefg": false} {
		buffers := [][]byte{make([]byte, 3), make([]byte, 3)}
		if _, err := readPipe(t.Context(), command{"printf", text}, buffers); (err == nil) != good || good && string(buffers[1]) != "def" {
			t.Errorf("%q as two frames of three bytes: %q, %v", text, buffers, err)
		}
	}
}
