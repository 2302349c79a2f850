package source

import (
	"cmp"
	"errors"
	"time"

	"github.com/framepipe/framepipe/internal/address"
	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/codec"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/sample"
	"github.com/framepipe/framepipe/internal/source/camera"
	"github.com/framepipe/framepipe/internal/source/demux"
	"github.com/framepipe/framepipe/internal/source/file"
)

// Connection is the settings that a live input cannot change without connecting again.
type Connection = camera.Connection

// Settings say what to read, and which frames to take. Start from Defaults.
type Settings struct {
	Connection
	// Name seeds random samplers and names the output. If empty, it comes from the location.
	Name string
	backend.Request
	// Threads is how many threads decode on the CPU, or the most decoders on a GPU. Where it is zero,
	// CPUThreads is the input's share of the cores, and a GPU's idle engines are used.
	Threads, CPUThreads int
	Sample              sample.Spec
	// Timeout is how long the network may keep the source waiting.
	Timeout time.Duration
	// FailOnDamage fails a damaged file once its frames are out, and leaves out a camera's damaged frames.
	FailOnDamage bool

	// Control, if set, watches and changes a live input while it runs.
	Control *Control
	// IsFile says that an HTTP URL is already known to be a file's. Asked again, a server
	// that is slow for a moment would pass for a camera.
	IsFile bool
}

// Defaults take every frame of a location's main video stream, on the GPU if there is one.
func Defaults(location string) Settings {
	return Settings{Connection: Connection{Location: demux.Parse(location), Stream: demux.MainStream}, Timeout: demux.DefaultTimeout, Sample: sample.Spec{ClipStride: 1}}
}

// Check refuses settings that do not go together.
func (s Settings) Check() error {
	if err := s.Sample.Check(); err != nil || !s.IsLive() {
		return err
	} else if s.Loop && s.Location.IsStdin() {
		return errors.New("standard input is read once, so it cannot loop; give the file's path")
	}
	return s.Sample.CheckLive()
}

// IsLive reports whether the input is surely live.
func (s Settings) IsLive() bool {
	return s.Realtime || s.Loop || s.Location.IsCamera() || s.Location.IsStdin()
}

// MayBeLive also holds for an HTTP URL that only connecting can tell from a file's.
func (s Settings) MayBeLive() bool {
	return s.IsLive() || s.Location.IsHTTP() && !s.Location.NamesFile() && !s.IsFile
}

// Paced is false for standard input or a looped file without Realtime, which go as fast as they are read.
func (s Settings) Paced() bool {
	return s.Realtime || !s.Location.IsStdin() && (!s.Loop || !s.Location.NamesFile())
}

// Input identifies the source in frames and messages. It holds no secret.
func (s Settings) Input() frame.Input {
	return frame.Input{Source: address.Redact(string(s.Location)), Name: cmp.Or(s.Name, address.Name(string(s.Location)))}
}

func (s Settings) spec() sample.Spec {
	spec := s.Sample
	spec.Name = s.Input().Name
	return spec
}

func (s Settings) forCamera() camera.Settings {
	return camera.Settings{Request: s.Request, Threads: cmp.Or(s.Threads, s.CPUThreads), Sample: s.spec(), Timeout: s.Timeout, DropDamaged: s.FailOnDamage}
}

func (s Settings) forFile() file.Options {
	return file.Options{
		Stream: s.Stream, Threads: cmp.Or(s.Threads, s.CPUThreads, codec.Threads(1)), UsesIdleDecoders: s.Threads == 0,
		Sample: s.spec(), Certificate: s.Certificate, Timeout: s.Timeout,
	}
}
