package nvdecsrc

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/go-gst/go-gst/gst"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/decode"
	"github.com/framepipe/framepipe/internal/property"
)

// MayBeLive reports whether an element with those values is a live input, or has an
// HTTP URL that only connecting can tell from one.
func MayBeLive(values []property.Value) bool { return table.Apply(values).mayBeLive() }

// ReadAsFile tells an element that its URL has turned out to be a file's. Asked again, a server
// that is slow for a moment would pass for a camera.
func ReadAsFile(element *gst.Element) { Class.Update(element, func(s *settings) { s.isFile = true }) }

// Paced is false for a looped file without realtime, which goes as fast as it is read.
func Paced(values []property.Value) bool { return table.Apply(values).paced() }

// CheckLive refuses the samplers that a live input cannot serve.
func CheckLive(values []property.Value) error {
	spec, err := table.Apply(values).spec()
	if err != nil {
		return err
	}
	return spec.CheckLive()
}

// tunable are the properties that Retune can change.
var tunable = []string{
	"input-name", "start", "end", "every", "fps", "count", "seed", "frames", "times", "keyframes", "clip-length", "clip-stride", "short",
	"timeout", "on-error", "threads", "cpu-threads", "backend", "device",
}

// SameConnection reports whether Retune can take an element from one set of values to the other.
func SameConnection(a, b []property.Value) bool {
	from, to := table.Apply(a), table.Apply(b)
	return !slices.ContainsFunc(table.Properties, func(p property.Property[settings]) bool {
		return p.Get(&from) != p.Get(&to) && !slices.Contains(tunable, p.Name)
	})
}

// State is how a Camera is doing. Its counts run on from one element to the next.
type State struct {
	// Connected is set from a connection's first key frame to its end.
	Connected bool
	// Connects counts the connections that got that far, and Dropped the frames that were
	// left out because decoding or downstream had fallen behind.
	Connects, Dropped int64
	// Busy is the time spent decoding, not waiting.
	Busy time.Duration
	// Problem is why no frames come, once an attempt has failed or a key frame is overdue.
	// It holds no secret.
	Problem string
	// Finite is set where the URL has turned out to be a file's. The element has then
	// ended without a frame.
	Finite bool
}

// Camera watches and retunes a live nvdecsrc while it runs. The zero value is ready for
// use, from any goroutine.
type Camera struct {
	mu sync.Mutex
	// running is the sources that have started and not stopped, oldest first.
	running []*liveSource
	// retuned is what the element that was joined last is to run with, if not its own settings.
	retuned *settings
	past    State
	// proven is the last location that gave a frame.
	proven decode.Location
}

// Join ties an nvdecsrc that has not started to the camera, in place of any earlier one.
func (c *Camera) Join(element *gst.Element) {
	Class.Update(element, func(s *settings) { s.camera = c })
	c.mu.Lock()
	defer c.mu.Unlock()
	c.retuned, c.past.Finite, c.past.Problem = nil, false, ""
}

// CheckRetune refuses values that Retune would make the element fail with.
func (c *Camera) CheckRetune(values []property.Value) error {
	s := table.Apply(values)
	if err := table.Validate(s); err != nil {
		return err
	} else if err := CheckLive(values); err != nil {
		return err
	}
	if s.Choice == backend.GPU {
		if err := decode.CheckGPU(s.Device); err != nil {
			return fmt.Errorf("backend is gpu, but %w", err)
		}
	}
	c.mu.Lock()
	source := c.latest()
	c.mu.Unlock()
	if source == nil {
		return nil
	}
	return source.reader.CheckRetune(s.tuning())
}

// Retune takes values that have passed CheckRetune and have the SameConnection. They hold
// from the next frame, and for the decoder from the next key frame.
func (c *Camera) Retune(values []property.Value) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.retuned = new(table.Apply(values))
	if source := c.latest(); source != nil {
		source.retune(*c.retuned)
	}
}

// State says how the camera is doing.
func (c *Camera) State() State {
	c.mu.Lock()
	defer c.mu.Unlock()
	state := c.past
	for _, source := range c.running {
		state.add(source.reader.State())
	}
	return state
}

func (s *State) add(later decode.LiveState) {
	s.Connects, s.Dropped, s.Busy = s.Connects+later.Connects, s.Dropped+later.Dropped, s.Busy+later.Busy
	s.Connected, s.Problem = later.Connected, later.Problem
}

func (c *Camera) latest() *liveSource {
	if len(c.running) == 0 {
		return nil
	}
	return c.running[len(c.running)-1]
}

func (c *Camera) attach(source *liveSource) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.running = append(c.running, source); c.retuned != nil {
		source.retune(*c.retuned)
	}
}

func (c *Camera) detach(source *liveSource) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.running = slices.DeleteFunc(c.running, func(other *liveSource) bool { return other == source })
	c.past.add(source.reader.State())
	if c.past.Connected = false; source.reader.State().Connects > 0 {
		c.proven = source.location
	}
}

func (c *Camera) hasProven(location decode.Location) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.proven == location
}

func (c *Camera) foundFinite() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.past.Finite = true
}
