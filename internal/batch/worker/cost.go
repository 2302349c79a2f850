package worker

import (
	"context"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// Cost is what a process has used of the machine.
type Cost struct {
	// StartUp is the part of CPU that went before its first job.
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

// OwnCost returns this process's, without a StartUp.
func OwnCost() Cost {
	cost := Cost{CPU: OwnCPU()}
	// The peak that getrusage gives may be the parent's, from before the exec.
	if self, err := procfs.Self(); err == nil {
		memory, _ := self.NewStatus()
		cost.PeakBytes, cost.FileBytes = int64(memory.VmHWM), int64(memory.RssFile)
	}
	return cost
}

// Cost returns that of all workers so far, if their jobs have meters. One that still runs is
// asked, which also brings the Readings up to date.
func (p *Pool) Cost() Cost {
	if c := p.running(); c != nil {
		p.query(context.Background(), c, request{Pulse: true}, time.Second)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.cost()
}

func (p *Pool) cost() Cost {
	if p.current == nil {
		return p.pastCost
	}
	p.current.mu.Lock()
	defer p.current.mu.Unlock()
	past, now := p.pastCost, p.current.cost
	return Cost{past.CPU + now.CPU, past.StartUp + now.StartUp, max(past.PeakBytes, now.PeakBytes), max(past.FileBytes, now.FileBytes)}
}
