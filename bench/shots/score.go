package main

import (
	"fmt"
	"slices"
)

var kinds = []string{"cut", "same scene", "dissolve", "fade"}

// A score counts boundaries by their kind. A second new shot within one boundary is wrong.
type score struct {
	found, all map[string]int
	wrong      int
}

func newScore() *score { return &score{found: map[string]int{}, all: map[string]int{}} }

// add scores the frames at which a tool began new shots in one film.
func (s *score) add(truth []boundary, starts []int) {
	s.wrong += len(starts)
	for _, b := range truth {
		s.all[b.Kind]++
		if i := slices.IndexFunc(starts, func(frame int) bool { return b.First <= frame && frame <= b.Last }); i >= 0 {
			s.found[b.Kind]++
			s.wrong--
			starts = starts[i+1:]
		}
	}
}

func (s *score) f1() float64 {
	found, all := 0, 0
	for _, kind := range kinds {
		found, all = found+s.found[kind], all+s.all[kind]
	}
	return 2 * float64(found) / float64(found+s.wrong+all)
}

// String gives the cells of a table's row.
func (s *score) String() (cells string) {
	for _, kind := range kinds {
		cells += fmt.Sprintf("%d of %d | ", s.found[kind], s.all[kind])
	}
	return cells + fmt.Sprintf("%d | %.3f", s.wrong, s.f1())
}
