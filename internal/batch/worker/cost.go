package worker

import (
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// Cost is what a process has used of the machine.
type Cost struct {
	// StartUp is the part of CPU that was spent before its first job.
	CPU, StartUp time.Duration
	// PeakBytes is the most memory that it has had resident. FileBytes of that are the
	// program and its libraries, which the runner and the worker share.
	PeakBytes, FileBytes int64
}

// OwnCPU returns the CPU time of all threads that this process has had.
func OwnCPU() time.Duration {
	var spent unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &spent)
	return time.Duration(spent.Nano())
}

// OwnCost returns the cost of this process, with no StartUp.
func OwnCost() Cost {
	cost := Cost{CPU: OwnCPU()}
	// The peak that getrusage gives may be the parent's, from before the exec.
	if self, err := procfs.Self(); err == nil {
		memory, _ := self.NewStatus()
		cost.PeakBytes, cost.FileBytes = int64(memory.VmHWM), int64(memory.RssFile)
	}
	return cost
}

// plus adds the cost of a process that ran later.
func (c Cost) plus(later Cost) Cost {
	return Cost{c.CPU + later.CPU, c.StartUp + later.StartUp, max(c.PeakBytes, later.PeakBytes), max(c.FileBytes, later.FileBytes)}
}
