// Package backend decides whether a stage runs on the GPU or the CPU, and
// records what ran where and why.
package backend

import (
	"errors"
	"fmt"
	"runtime"
	"sync"
)

// Choice is the back end that the user asked for.
type Choice int

// The choices. Auto falls back to the CPU; GPU fails with the cause instead.
const (
	Auto Choice = iota
	GPU
	CPU
)

// Names are the choices as users write them, in order.
var Names = []string{"auto", "gpu", "cpu"}

func (c Choice) String() string { return Names[c] }

// Cores is the number of cores that the process may use.
var Cores = runtime.GOMAXPROCS(0)

// ErrNotBuilt is why a CPU-only build never uses a GPU.
var ErrNotBuilt = errors.New("this build has no GPU back end")

// ErrSelfTest marks a GPU stage that was found, but did not match the CPU.
var ErrSelfTest = errors.New("failed its self-test")

// Request is a choice of back end and the GPU that it refers to.
type Request struct {
	Choice Choice
	Device int
}

// Use says that a stage did work on a back end.
type Use struct {
	// Backend is GPU or CPU.
	Backend Choice
	// Reason is why Auto left the GPU.
	Reason string
}

// Stage is one stage's back end for the length of one input. It is safe for
// concurrent use.
type Stage struct {
	Request
	// InBackground does work that the stage has handed to another goroutine, so that it can be measured.
	InBackground func(work func())
	report       func(Use)

	mu       sync.Mutex
	reason   error
	reported [CPU + 1]bool
}

// NewStage returns a stage that calls report, if not nil, the first time that
// each back end has done some work.
func NewStage(request Request, report func(Use)) *Stage {
	return &Stage{Request: request, InBackground: func(work func()) { work() }, report: report}
}

// WantsGPU reports whether the next piece of work should be tried on the GPU.
func (s *Stage) WantsGPU() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.Choice != CPU && s.reason == nil
}

// LeaveGPU moves the rest of the input to the CPU, or returns the error to fail
// with if the user insisted on the GPU.
func (s *Stage) LeaveGPU(cause error) error {
	if s.Choice == GPU {
		return fmt.Errorf("backend is gpu, but %w", cause)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.reason == nil {
		s.reason = cause
	}
	return nil
}

// Used notes that a back end has done some work.
func (s *Stage) Used(backend Choice) {
	s.mu.Lock()
	first, reason := !s.reported[backend], s.reason
	s.reported[backend] = true
	s.mu.Unlock()
	if !first || s.report == nil {
		return
	}
	use := Use{Backend: backend}
	if backend == CPU && reason != nil {
		use.Reason = reason.Error()
	}
	s.report(use)
}

// Run does one piece of work on the stage's back end, and again on the CPU if
// the GPU fails and the choice allows.
func Run[T any](s *Stage, gpu, cpu func() (T, error)) (T, error) {
	if s.WantsGPU() {
		result, err := gpu()
		if err == nil {
			s.Used(GPU)
			return result, nil
		}
		if err := s.LeaveGPU(err); err != nil {
			return result, err
		}
	}
	result, err := cpu()
	if err == nil {
		s.Used(CPU)
	}
	return result, err
}

// PerDevice returns a function that calls open once for each GPU, and gives
// every caller that result.
func PerDevice[T any](open func(device int) (T, error)) func(device int) (T, error) {
	var mu sync.Mutex
	opened := map[int]func() (T, error){}
	return func(device int) (T, error) {
		mu.Lock()
		once, found := opened[device]
		if !found {
			once = sync.OnceValues(func() (T, error) { return open(device) })
			opened[device] = once
		}
		mu.Unlock()
		return once()
	}
}
