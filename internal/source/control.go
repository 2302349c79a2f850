package source

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/codec"
	"github.com/framepipe/framepipe/internal/source/camera"
	"github.com/framepipe/framepipe/internal/source/demux"
)

// State is how a live input is doing. Its counts run on from one source to the next.
type State struct {
	camera.State
	// Finite is set where the URL has turned out to be a file's. The source has then ended without a frame.
	Finite bool
}

// Control watches and changes a live input while it runs. It outlives the sources that are opened with it,
// one after another. The zero value is ready for use, from any goroutine.
type Control struct {
	mu sync.Mutex
	// running is the sources that are open, oldest first.
	running []*Source
	// retuned is what the next source is to run with, if not its own settings.
	retuned *Settings
	past    State
	// lastUp is the last location that gave a frame.
	lastUp demux.Location
}

// Reset readies the control for a source with new settings.
func (c *Control) Reset() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.retuned, c.past.Finite, c.past.Problem = nil, false, ""
}

// CheckRetune refuses settings that Retune would make the source fail with.
func (c *Control) CheckRetune(s Settings) error {
	if err := cmp.Or(s.Sample.Check(), s.Sample.CheckLive()); err != nil {
		return err
	}
	if s.Choice == backend.GPU {
		if err := codec.CheckGPU(s.Device); err != nil {
			return fmt.Errorf("backend is gpu, but %w", err)
		}
	}
	c.mu.Lock()
	latest := c.latest()
	c.mu.Unlock()
	if latest == nil {
		return nil
	}
	return cameraOf(latest).CheckRetune(s.forCamera())
}

// Retune takes settings that have passed CheckRetune and have the same Connection. They hold
// from the next frame, and for the decoder from the next key frame.
func (c *Control) Retune(s Settings) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.retuned = &s
	if latest := c.latest(); latest != nil {
		latest.applySettings(s)
	}
}

// State says how the input is doing.
func (c *Control) State() State {
	c.mu.Lock()
	defer c.mu.Unlock()
	state := c.past
	for _, s := range c.running {
		state.add(cameraOf(s).State())
	}
	return state
}

func (s *State) add(later camera.State) {
	s.Connects, s.Dropped, s.Busy = s.Connects+later.Connects, s.Dropped+later.Dropped, s.Busy+later.Busy
	s.Connected, s.Problem = later.Connected, later.Problem
}

// cameraOf returns the reader of an attached source, which is a camera's and no longer changes.
func cameraOf(s *Source) *camera.Reader { return s.reader.(*camera.Reader) }

func (c *Control) latest() *Source {
	if len(c.running) == 0 {
		return nil
	}
	return c.running[len(c.running)-1]
}

func (c *Control) attach(s *Source) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.running = append(c.running, s)
	if c.retuned != nil {
		s.applySettings(*c.retuned)
	}
}

func (c *Control) detach(s *Source) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.running = slices.DeleteFunc(c.running, func(other *Source) bool { return other == s })
	last := cameraOf(s).State()
	c.past.add(last)
	c.past.Connected = false
	if last.Connects > 0 {
		c.lastUp = s.settings.Location
	}
}

func (c *Control) wasUp(location demux.Location) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.lastUp == location
}

func (c *Control) foundFinite() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.past.Finite = true
}
