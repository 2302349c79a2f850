package endurance

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/tests/fixtures"
)

type resource int

const (
	anonymousKB resource = iota
	descriptors
	threads
	resources
)

func (r resource) String() string {
	return [...]string{"anonymous memory (kB)", "descriptors", "threads"}[r]
}

// usage is what a process holds at one moment.
type usage [resources]int

func usageOf(t testing.TB, pid int) (u usage) {
	status := string(fixtures.Read(t, fmt.Sprintf("/proc/%d/status", pid)))
	for field, r := range map[string]resource{"RssAnon:": anonymousKB, "Threads:": threads} {
		_, line, _ := strings.Cut(status, field)
		_, err := fmt.Sscan(line, &u[r])
		check(t, err)
	}
	open, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	check(t, err)
	u[descriptors] = len(open)
	return u
}

// history has a process's usage after each round.
type history []usage

// quarter returns the medians of one, counted from 1.
func (h history) quarter(number int) (medians usage) {
	part := h[len(h)*(number-1)/4 : len(h)*number/4]
	for r := range resources {
		sorted := slices.SortedFunc(slices.Values(part), func(a, b usage) int { return a[r] - b[r] })
		medians[r] = sorted[len(sorted)/2][r]
	}
	return medians
}

// growth names what rose by more than allowed from the second quarter to the last. In the first, pools fill.
func (h history) growth(allowed usage) (grown []string) {
	early, late := h.quarter(2), h.quarter(4)
	for r := range resources {
		if late[r] > early[r]+allowed[r] {
			grown = append(grown, fmt.Sprintf("%v grew from %d to %d", r, early[r], late[r]))
		}
	}
	return grown
}

func TestSlowLeaksAreToldFromWarmingUpAndSpikes(t *testing.T) {
	const rounds = 600
	for r, perHundredRounds := range (usage{anonymousKB: 1500, descriptors: 1, threads: 2}) {
		steady, leaking := make(history, rounds), make(history, rounds)
		for round := range rounds {
			steady[round][r] = 1000 * min(round, rounds/5)
			if round%7 == 0 {
				steady[round][r] += 100 * round
			}
			leaking[round][r] = round * perHundredRounds / 100
		}
		if grown := steady.growth(longAllowance); grown != nil {
			t.Errorf("without a leak, %v", grown)
		}
		if grown := leaking.growth(longAllowance); len(grown) != 1 {
			t.Errorf("a leak of %v gave %v", resource(r), grown)
		}
	}
}
