package pipeline

import (
	"cmp"
	"time"
)

// Reading is what a meter has counted.
type Reading struct {
	// Packets is how many a source has decoded.
	Frames, Packets int64
	// Busy is by the wall's clock, and CPU by the processor's. CPU leaves out the threads
	// that an element keeps to itself.
	Busy, CPU time.Duration
	// First is when the first frame came, or zero.
	First time.Time
	// OnGPU and OnCPU say where the stage has worked, and Reason why it last left the GPU.
	OnGPU, OnCPU bool
	Reason       string
}

// Plus returns the reading with a later one added.
func (r Reading) Plus(later Reading) Reading {
	if r.First.IsZero() || !later.First.IsZero() && later.First.Before(r.First) {
		r.First = later.First
	}
	return Reading{
		Frames: r.Frames + later.Frames, Packets: r.Packets + later.Packets, Busy: r.Busy + later.Busy, CPU: r.CPU + later.CPU,
		First: r.First, OnGPU: r.OnGPU || later.OnGPU, OnCPU: r.OnCPU || later.OnCPU, Reason: cmp.Or(later.Reason, r.Reason),
	}
}
