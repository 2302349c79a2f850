// Package bench runs a config into a scratch folder, and tells how fast it went and what held it back.
package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/batch/worker"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/report"
	"github.com/framepipe/framepipe/internal/runner"
	"github.com/framepipe/framepipe/internal/storage"
)

// Options say how to measure.
type Options struct {
	runner.Options
	// Duration bounds the run. Zero is no limit.
	Duration time.Duration
	// Scratch is where the scratch folder is made.
	Scratch string
	// Check refuses a config that cannot run. It is called while the worker starts, as in a run.
	Check func(*config.Config) error
}

// Ending is why a measurement ended.
type Ending string

// The endings.
const (
	finished    Ending = "finished"
	timeUp      Ending = "duration"
	interrupted Ending = "signal"
	outOfRoom   Ending = "space"
)

// observation is all that was seen of a run.
type observation struct {
	report.Snapshot
	ending     Ending
	start, end time.Time
	// before is this process's cost as the runner was made.
	before, runner, worker  worker.Cost
	coresAllowed, coresLeft float64
}

// Run measures a config, whose sinks it redirects. It returns both a report and an error
// if only the removal of the scratch folder failed.
func Run(ctx context.Context, c *config.Config, options Options) (_ *Report, err error) {
	scratch, err := makeScratch(options.Scratch)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	if err := options.Prepare(c, options.Check); err != nil {
		return nil, err
	}
	options.UsualOutput, options.Stdout, options.Measure = c.Output, io.Discard, true
	if err := divert(c, scratch); err != nil {
		return nil, err
	}
	seen, err := observe(ctx, c, options)
	if err != nil {
		return nil, err
	}
	return newReport(c, seen, filepath.Dir(scratch)), nil
}

func makeScratch(parent string) (scratch string, err error) {
	if storage.IsRemote(parent) {
		return "", errors.New("--scratch must be a local folder")
	}
	parent, err = filepath.Abs(parent)
	if err == nil {
		scratch, err = os.MkdirTemp(parent, "framepipe-bench-")
	}
	if err != nil {
		return "", fmt.Errorf("cannot make a scratch folder: %w; name a place for it with --scratch", err)
	}
	// The runner's own temporary files then go with the rest, however it ends.
	return scratch, os.Setenv("TMPDIR", scratch)
}

// observe returns once the runner has stopped, or its deadline for that has passed.
func observe(ctx context.Context, c *config.Config, options Options) (seen observation, err error) {
	seen.start, seen.before = programStart, worker.OwnCost()
	load, run := watchMachine(), runner.New(c, options.Options)
	running, stop := context.WithCancel(context.Background())
	defer stop()
	over := make(chan struct{})
	var summary *report.Summary
	var refusal error
	go func() {
		defer close(over)
		summary, refusal = run.Run(running)
	}()

	// Everything is read before the run is stopped, since stopping is not part of what is measured.
	seen.ending = await(ctx, over, options.Duration, c.Output)
	seen.worker = run.WorkerCost()
	seen.Snapshot, seen.end, seen.runner = run.Snapshot(), time.Now(), worker.OwnCost()
	seen.coresAllowed, seen.coresLeft = load(seen.cpu() - seen.before.CPU)
	if seen.ending != finished {
		stop()
		select {
		case <-over:
		case <-time.After(runner.StopDeadline + time.Second):
		}
		return seen, nil
	}
	if refusal == nil && seen.Pipelines == nil {
		refusal = errors.New(strings.TrimSpace(summary.String()))
	}
	return seen, refusal
}

func await(ctx context.Context, over <-chan struct{}, duration time.Duration, scratch string) Ending {
	var deadline <-chan time.Time
	if duration > 0 {
		deadline = time.After(duration)
	}
	// Raw frames fill a disk, or the memory behind a tmpfs, at gigabytes a second.
	floor := freeBlocks(scratch) / 2
	for tick := time.Tick(100 * time.Millisecond); ; {
		select {
		case <-over:
			return finished
		case <-ctx.Done():
			return interrupted
		case <-deadline:
			return timeUp
		case <-tick:
			if freeBlocks(scratch) < floor {
				return outOfRoom
			}
		}
	}
}

func freeBlocks(folder string) uint64 {
	var system unix.Statfs_t
	_ = unix.Statfs(folder, &system)
	return system.Bavail
}

// programStart allows for loading the libraries, which is all CPU time and comes before any Go code.
var programStart = time.Now().Add(-worker.OwnCPU())

func (o observation) cpu() time.Duration { return o.runner.CPU + o.worker.CPU }

func (o observation) peakBytes() int64 {
	return o.runner.PeakBytes + o.worker.PeakBytes - min(o.runner.FileBytes, o.worker.FileBytes)
}

// watchMachine returns a function that tells, given the run's own CPU time, how many cores it
// may use, and how many of those other programs have left it since now.
func watchMachine() func(own time.Duration) (allowed, left float64) {
	var cores unix.CPUSet
	_ = unix.SchedGetaffinity(0, &cores)
	start, before := time.Now(), busySeconds(&cores)
	return func(own time.Duration) (allowed, left float64) {
		others := max(0, busySeconds(&cores)-before-own.Seconds()) / time.Since(start).Seconds()
		allowed = min(float64(cores.Count()), allowedCores())
		return allowed, max(0, min(allowed, float64(cores.Count())-others))
	}
}

// busySeconds includes steal time. It is 0 if the kernel does not report it.
func busySeconds(cores *unix.CPUSet) (seconds float64) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return 0
	}
	stat, _ := proc.Stat()
	for number, core := range stat.CPU {
		if cores.IsSet(int(number)) {
			seconds += core.User + core.Nice + core.System + core.IRQ + core.SoftIRQ + core.Steal
		}
	}
	return seconds
}

// allowedCores reads a container's limit itself, since Go rounds it up, and to two at least.
func allowedCores() float64 {
	var quota, period float64
	limit, _ := os.ReadFile("/sys/fs/cgroup/cpu.max")
	if _, err := fmt.Sscan(string(limit), &quota, &period); err != nil {
		return float64(backend.Cores)
	}
	return min(float64(backend.Cores), quota/period)
}
