package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/framepipe/framepipe/tests/fixtures"
)

const (
	startupGoal, memoryGoalMB = 250 * time.Millisecond, 400
	// Memory is slow to measure and steady.
	mostMemoryRuns = 2
)

// footprint measures framepipe's start-up and memory.
func (s *session) footprint(ctx context.Context, r *results) error {
	if !s.jobs.has(startupJob) && !s.jobs.has(memoryJob) {
		return nil
	}
	in, err := s.input(ctx, hdInput)
	if err != nil {
		return err
	}
	hd := in.videos[0]
	if s.jobs.has(startupJob) {
		c := framepipeCommand("configs/decode.yaml", s.out, hd.path)
		r.FirstFrame.Command = s.anonymous(abridged(c))
		for range startupsPerRound * s.rounds {
			seconds, err := s.timeToFile(ctx, c, filepath.Join(s.out, hd.name(), "000000.jpg"))
			if err != nil {
				return fmt.Errorf("start-up: %w", err)
			}
			r.FirstFrame.Values = append(r.FirstFrame.Values, seconds)
		}
	}
	if s.jobs.has(memoryJob) {
		twin := filepath.Join(s.scratch, "copy-of-"+filepath.Base(hd.path))
		if err := os.Symlink(hd.path, twin); err != nil {
			return err
		}
		c := framepipeCommand("configs/decode.yaml", s.out, hd.path, twin, "-j", "2")
		r.PeakMB.Command = s.anonymous(abridged(c))
		for range min(s.rounds, mostMemoryRuns) {
			peak, err := s.peakMemory(ctx, c, 2*hd.frames())
			if err != nil {
				return fmt.Errorf("memory: %w", err)
			}
			r.PeakMB.Values = append(r.PeakMB.Values, peak)
		}
	}
	return nil
}

// watch runs a command on an empty output folder, and calls look at intervals until it ends.
func (s *session) watch(ctx context.Context, c command, interval time.Duration, look func(pid int, elapsed time.Duration)) error {
	if err := errors.Join(os.RemoveAll(s.out), s.forgetIndices()); err != nil {
		return err
	}
	began := time.Now()
	p, err := start(ctx, c, nil)
	if err != nil {
		return err
	}
	ended := make(chan error)
	go func() { ended <- p.wait() }()
	for tick := time.Tick(interval); ; {
		select {
		case <-tick:
			look(p.Process.Pid, time.Since(began))
		case err := <-ended:
			return err
		}
	}
}

func (s *session) timeToFile(ctx context.Context, c command, path string) (seconds float64, err error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	err = s.watch(ctx, c, time.Millisecond, func(_ int, elapsed time.Duration) {
		if _, err := os.Stat(path); err == nil && seconds == 0 {
			seconds = elapsed.Seconds()
			stop()
		}
	})
	if seconds == 0 {
		return 0, cmp.Or(err, errors.New("no frame was written"))
	}
	return seconds, nil
}

func (s *session) peakMemory(ctx context.Context, c command, frames int) (peak float64, err error) {
	if err := s.watch(ctx, c, 10*time.Millisecond, func(pid int, _ time.Duration) { peak = max(peak, fixtures.TreePeakMB(pid)) }); err != nil {
		return 0, err
	}
	jpegs, err := filesIn(s.out, ".jpg")
	if len(jpegs) != frames {
		return 0, cmp.Or(err, fmt.Errorf("it gave %d frames of %d", len(jpegs), frames))
	}
	return peak, nil
}
