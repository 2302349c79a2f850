//go:build cuda

package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/tests/stages"
)

const testLimit = 3 * time.Minute

// The longest tests go first, so that they do not end alone. A dry run leaves them to 'make test'.
var longTests = []string{"TestEverySamplerGivesTheFramesOfAFullDecode", "TestMemoryIsFlatWithoutCollection"}

// conformance gives each test, with its subtests, a process of its own.
func (p *part) conformance() {
	var without []string
	for _, stage := range stages.All {
		if !p.has(stage) {
			without = append(without, string(stage))
		}
	}
	if len(without) == len(stages.All) {
		p.record("the suite", notRun, "no stage can use the GPU")
		return
	}
	suite := func(arguments ...string) command {
		return program(append([]string{"conformance.test"}, arguments...)...).with("FRAMEPIPE_TEST_BACKEND=gpu", stages.LeftOutVariable+"="+strings.Join(without, " "))
	}
	listing, err := p.within(time.Minute, suite("-test.list=^Test"))
	tests := slices.DeleteFunc(strings.Fields(listing), func(word string) bool { return !strings.HasPrefix(word, "Test") || slices.Contains(longTests, word) })
	if err != nil || len(tests) == 0 {
		p.recordError("the suite", cmp.Or(err, errors.New("it has no tests")))
		return
	}
	if !p.rehearse {
		tests = slices.Concat(longTests, tests)
	}
	errs := make([]error, len(tests))
	var all errgroup.Group
	all.SetLimit(max(2, backend.Cores/4))
	for i, test := range tests {
		all.Go(func() error {
			output, err := p.within(testLimit, suite("-test.v", "-test.run=^"+test+"$"))
			errs[i] = err
			if !strings.Contains(output, "--- PASS: "+test+" ") && !errors.Is(err, errHung) && !p.cutShort(err) {
				errs[i] = errors.New("see conformance.log")
			}
			return nil
		})
	}
	_ = all.Wait()
	p.recordTests(tests, errs, without)
}

// recordTests keeps the table short, however many have failed.
func (p *part) recordTests(tests []string, errs []error, without []string) {
	const mostNamed = 8
	var passes, failures, left int
	for i, err := range errs {
		if err == nil {
			passes++
		} else if p.cutShort(err) {
			left++
		} else {
			failures++
			if failures <= mostNamed {
				p.recordError(tests[i], err)
			}
		}
	}
	outcome, detail := ok, fmt.Sprintf("%d passed, %d failed, %d not run", passes, failures, left)
	if failures > 0 {
		outcome = failed
	} else if left > 0 {
		outcome = notRun
	}
	if without != nil {
		detail += fmt.Sprint("; on the CPU: ", without)
	}
	p.record("the suite", outcome, detail)
}
