//go:build cuda

package main

import (
	"fmt"
	"slices"
	"strings"
	"sync"
)

// outcome is how one line of the table ended.
type outcome string

const (
	ok     outcome = "ok"
	failed outcome = "FAILED"
	// notRun is for lack of a stage or of time.
	notRun outcome = "not run"
	// A goal that is missed, and a peer that the host lacks, do not change the verdict.
	met    outcome = "met"
	missed outcome = "MISSED"
	absent outcome = "absent"
)

type row struct {
	part, name string
	outcome    outcome
	detail     string
}

// String keeps to one line. The logs have the rest.
func (r row) String() string {
	detail, _, _ := strings.Cut(r.detail, "\n")
	return strings.TrimSpace(fmt.Sprintf("%-11s  %-48s  %-7s  %.150s", r.part, r.name, r.outcome, detail))
}

type verdict string

const (
	allPassed  verdict = "PASSED"
	partial    verdict = "PARTIAL"
	someFailed verdict = "FAILED"
)

// report is the table that ends a run.
type report struct {
	mu   sync.Mutex
	rows []row
}

func (r *report) add(line row) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.rows = append(r.rows, line)
}

func (r *report) verdict() verdict {
	has := func(o outcome) bool { return slices.ContainsFunc(r.rows, func(r row) bool { return r.outcome == o }) }
	switch {
	case has(failed):
		return someFailed
	case has(notRun):
		return partial
	}
	return allPassed
}

func (r *report) String() string {
	var table strings.Builder
	for _, line := range r.rows {
		fmt.Fprintln(&table, line)
	}
	return fmt.Sprintln(table.String() + string(r.verdict()))
}

// judge records whether a rate is at least some multiple of another. One that could not be
// measured is zero, and has a line of its own that says why.
func (p *part) judge(name string, got, against, least float64) {
	if got <= 0 || against <= 0 {
		return
	}
	outcome := met
	if got/against < least {
		outcome = missed
	}
	p.record(name, outcome, fmt.Sprintf("%.0f / %.0f = %.3f, and the goal is %g", got, against, got/against, least))
}
