//go:build cuda

package main

import (
	"errors"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/framepipe/framepipe/tests/stages"
)

const selfTestLimit = 45 * time.Second

// selfTests finds which stages the parts can use.
func (p *part) selfTests() {
	outputs, errs := make([]string, len(stages.All)), make([]error, len(stages.All))
	var all sync.WaitGroup
	for i, stage := range stages.All {
		all.Go(func() { outputs[i], errs[i] = p.within(selfTestLimit, self("self-test", string(stage))) })
	}
	all.Wait()
	p.usable = map[stages.Stage]bool{}
	for i, stage := range stages.All {
		name := "self-test of " + string(stage)
		if exit, exited := errors.AsType[*exec.ExitError](errs[i]); exited && exit.ExitCode() == statusMissing {
			p.record(name, notRun, outputs[i])
		} else if errs[i] != nil {
			p.recordError(name, errs[i])
		} else {
			p.usable[stage] = true
			p.record(name, ok, "")
		}
	}
	if len(p.usable) == 0 {
		p.record("the GPU", failed, "no stage can use it")
	}
}

// doctor logs what the host is. The self-tests have judged the stages.
func (p *part) doctor() {
	const limit = time.Minute
	for _, words := range [][]string{{"uname", "-a"}, {"lscpu"}, {"free", "-h"}, {"df", "-h", os.TempDir()}, {"nvidia-smi"}, {"nvidia-smi", "-q"}} {
		_, _ = p.within(limit, program(words...))
	}
	if card, err := p.within(limit, program("nvidia-smi", "--query-gpu=name,driver_version,memory.total", "--format=csv,noheader")); err == nil {
		p.record("the card", ok, strings.TrimSpace(card))
	}
	if _, err := p.within(limit, program("pipeline", "doctor")); err != nil {
		p.recordError("pipeline doctor", err)
	} else {
		p.record("pipeline doctor", ok, "")
	}
}
