package bench

import (
	"fmt"
	"os"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/framepipe/framepipe/internal/backend"
)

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
