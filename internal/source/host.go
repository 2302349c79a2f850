package source

import (
	"sync/atomic"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/source/file"
)

// Host is how a source talks to the program that it runs in. Any field may be left unset, and
// the functions may be called from any goroutine until Close returns.
type Host struct {
	// Warn hears of damage and outages, and Inform of the end of an outage.
	Warn, Inform func(text string)
	// NewStage lets the host learn which back end decodes.
	NewStage func(backend.Request) *backend.Stage
	// Ended hears what was decoded, once the last frame is out.
	Ended func(Work)
	// Activity grows while the source makes progress, even without giving frames.
	Activity *atomic.Int64
	// Group is equal for sources whose frames are needed together, so that their giant stills never wait for each other's memory.
	Group uintptr
}

// Work is how much had to be decoded for an input.
type Work struct {
	file.Work
	// Empty is set where the sampler chose no frame of a file.
	Empty bool
}

// forInput fills in the functions that are not set, and has the messages name the input.
func (h Host) forInput(input frame.Input) Host {
	naming := func(say func(string)) func(string) {
		return func(text string) {
			if say != nil {
				say(input.Source + ": " + text)
			}
		}
	}
	h.Warn, h.Inform = naming(h.Warn), naming(h.Inform)
	if h.NewStage == nil {
		h.NewStage = func(request backend.Request) *backend.Stage { return backend.NewStage(request, nil) }
	}
	if h.Ended == nil {
		h.Ended = func(Work) {}
	}
	return h
}
