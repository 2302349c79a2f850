// Package framepipe turns video into frames inside a Go program.
//
// [Frames] runs a config, as 'pipeline run' does, and yields what its sinks would write to
// standard output. [RegisterStage] puts your own code among a config's stages.
// For a go-gst pipeline of your own, [Register] adds framepipe's elements,
// and [IdentityOf] tells which frame a buffer is.
//
// All of it runs in the calling process, and leaves the signals, the standard streams, the
// environment and the garbage collector as they are.
package framepipe

import (
	"runtime"
	"sync"
	"time"
	"unsafe"

	"github.com/go-gst/go-gst/gst"

	"github.com/framepipe/framepipe/elements"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/gst/media"
	"github.com/framepipe/framepipe/internal/gst/registry"
)

// Register starts GStreamer, unless the program has, and adds framepipe's elements to it.
// It may be called again, from any goroutine.
//
// It must come before the first use of one of them. GStreamer would otherwise load any
// libgstframepipe.so that is installed, and a process cannot hold two Go runtimes.
func Register() error { return register() }

var register = sync.OnceValue(func() error {
	if err := registry.InitInHost(); err != nil {
		return err
	}
	return elements.Register(nil)
})

// Identity says which frame of which input a picture is.
type Identity struct {
	// Source is the input's path, or its URL without secrets. Name is its {name}.
	Source, Name string
	// Index is the frame's position, from 0, among those that a full decode gives.
	Index int64
	// Time is the time since frame 0.
	Time time.Duration
	// Clip numbers the clips of an input from 0, and Clipped says that there are clips.
	Clip    int64
	Clipped bool
	// RequestedTime is the one of nvdecsrc's times that the frame or its clip was taken for.
	// Requested says that there is one, which is so with a tolerance.
	RequestedTime time.Duration
	Requested     bool
	// Captured is when a live input gave the frame. For a file it is zero.
	Captured time.Time
	// Measures are set if Measured is, which is after a frameselect.
	Measures Measures
	Measured bool
}

// Measures say what a frame shows: its Brightness, Sharpness and Change from 0 to 1, and its Shot.
type Measures = frame.Measures

// IdentityOf returns the identity that nvdecsrc gave a buffer. There is none after another
// source, or after an element that drops it, such as deinterlace.
func IdentityOf(buffer *gst.Buffer) (_ Identity, found bool) {
	if buffer == nil || buffer.Instance() == nil {
		return Identity{}, false
	}
	defer runtime.KeepAlive(buffer)
	id, found := media.BufferAt(unsafe.Pointer(buffer.Instance())).Identity()
	return publicIdentity(id), found
}

func publicIdentity(id frame.Identity) Identity {
	return Identity{
		Source: id.Source, Name: id.Name, Index: id.Index, Time: id.Time, Clip: id.Clip, Clipped: id.Clipped,
		RequestedTime: id.RequestedTime, Requested: id.Requested, Captured: id.Captured, Measures: id.Measures, Measured: id.Measured,
	}
}
