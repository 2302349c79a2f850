package main

import (
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/framepipe/framepipe/tests/fixtures"
)

// cost is what one run of bin/pipeline took.
type cost struct {
	wall, cpu time.Duration
	// peakMB adds the worker's peak of resident memory to the runner's.
	peakMB float64
}

// run fails unless the runner's summary has the phrase. It stops the runner once enough, if given, says so.
func run(phrase string, enough func(elapsed time.Duration) bool, arguments ...string) (c cost, err error) {
	var said strings.Builder
	command := exec.Command("bin/pipeline", append([]string{"run", "--backend", "cpu"}, arguments...)...)
	command.Stderr = &said
	start := time.Now()
	if err := command.Start(); err != nil {
		return c, err
	}
	ended := make(chan error)
	go func() { ended <- command.Wait() }()
	for tick, status := time.Tick(25*time.Millisecond), 0; ; {
		select {
		case <-tick:
			c.peakMB = max(c.peakMB, fixtures.TreePeakMB(command.Process.Pid))
			if status == 0 && enough != nil && enough(time.Since(start)) {
				status = 128 + int(syscall.SIGTERM)
				_ = command.Process.Signal(syscall.SIGTERM)
			}
		case <-ended:
			state := command.ProcessState
			c.wall, c.cpu = time.Since(start), state.UserTime()+state.SystemTime()
			if text := said.String(); state.ExitCode() != status || !strings.Contains(text, phrase) || strings.Contains(text, "failed") {
				return c, fmt.Errorf("%s: %s, want status %d and %q:\n%.2000s", command, state, status, phrase, text)
			}
			return c, nil
		}
	}
}
