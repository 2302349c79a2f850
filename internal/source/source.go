// Package source opens a file, a URL or a camera, and gives the frames that a sampler chooses, in plain Go.
// It puts three readers behind one type: those of the packages file and camera, and one for giant stills.
package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/sample"
	"github.com/framepipe/framepipe/internal/source/camera"
	"github.com/framepipe/framepipe/internal/source/file"
)

// ErrNotSeekable is a live input's answer to a seek. It goes on from where it is.
var ErrNotSeekable = errors.New("a live input cannot seek")

// reader is what the three kinds of input have in common.
type reader interface {
	Next(context.Context) (sample.Frame, error)
	Packets() int64
	Close()
}

// finiteReader is the reader of a file or a still.
type finiteReader interface {
	reader
	Select(sample.Spec) error
	Count(context.Context) (int64, error)
	Seek(to time.Duration) error
	Duration() time.Duration
	Progress() float64
}

// Source is an open input. Next, First, Seek and Close are for one goroutine at a time, and the other methods may be
// called beside them. Nothing may be called beside Select.
type Source struct {
	host Host

	// mu is held to change these three, and to read them from the other methods.
	mu       sync.Mutex
	settings Settings
	// input is kept, since it is asked for with every frame.
	input frame.Input
	// reader is nil for a URL that has yet to be opened as a file.
	reader reader

	// sought is the target of a seek that was made before the reader was opened.
	sought time.Duration
	// begun is set at the first frame or seek, and reported at the first end.
	begun, reported bool
}

// Open opens a local file at once. A URL is connected to by Next, whose context bounds the wait.
func Open(settings Settings, host Host) (*Source, error) {
	if settings.Location == "" {
		return nil, errors.New("location is not set")
	}
	s := &Source{settings: settings, input: settings.Input(), host: host.forInput(settings.Input())}
	if err := cmp.Or(settings.Location.Check(), settings.Check()); err != nil {
		return nil, s.named(err)
	} else if err := s.open(); err != nil {
		return nil, s.named(err)
	}
	return s, nil
}

func (s *Source) open() error {
	if giant, err := openGiant(s.settings, s.host); giant != nil || err != nil {
		s.reader = giant
		return err
	} else if s.settings.MayBeLive() {
		return s.openCamera()
	} else if s.settings.Location.IsLocal() {
		return s.openFile(context.Background())
	}
	return nil
}

func (s *Source) openCamera() error {
	connection, control := s.settings.Connection, s.settings.Control
	// A host with a Control drops the frames that it cannot keep up with. So a looped URL is played in real time if it turns
	// out to be a file's.
	if control != nil && s.settings.Paced() {
		connection.Realtime = connection.Realtime || connection.Loop
	}
	listener := camera.Listener{Warn: s.host.Warn, Inform: s.host.Inform, NewStage: s.host.NewStage}
	live, err := camera.Open(connection, s.settings.forCamera(), listener, control != nil && control.wasUp(connection.Location))
	if err != nil {
		return err
	}
	s.reader = live
	if control != nil {
		control.attach(s)
	}
	return nil
}

func (s *Source) openFile(ctx context.Context) error {
	options := s.settings.forFile()
	options.Activity = s.host.Activity
	opened, err := file.Open(ctx, string(s.settings.Location), s.host.NewStage(s.settings.Request), options)
	if err != nil {
		return err
	}
	s.setReader(opened)
	s.begun = s.begun || s.sought > 0
	return opened.Seek(s.sought)
}

func (s *Source) setReader(to reader) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reader = to
}

func (s *Source) current() (reader, Settings) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.reader, s.settings
}

func (s *Source) named(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", s.Input().Source, err)
}

// Next returns the next frame, or io.EOF after the last. It may be called again after an error of the context.
func (s *Source) Next(ctx context.Context) (sample.Frame, error) {
	if s.reader == nil {
		if err := s.openFile(ctx); err != nil {
			return sample.Frame{}, s.named(err)
		}
	}
	f, err := s.reader.Next(ctx)
	switch {
	case errors.Is(err, camera.ErrFinite):
		if _, settings := s.current(); settings.Control != nil {
			settings.Control.foundFinite()
			return f, io.EOF
		}
		s.reader.Close()
		s.setReader(nil)
		return s.Next(ctx)
	case errors.Is(err, io.EOF) || errors.Is(err, sample.ErrSkipped):
		return f, s.end(err)
	}
	s.begun = s.begun || err == nil
	return f, s.named(err)
}

// end tells the host how the input went, and returns io.EOF unless it is to fail.
func (s *Source) end(cause error) error {
	var damage error
	work := Work{Work: file.Work{Packets: s.reader.Packets()}}
	if r, isFile := s.reader.(*file.Reader); isFile {
		work, damage = Work{r.Work(), !s.begun}, r.Damage()
	}
	if damage != nil {
		damage = fmt.Errorf("%w; the frames that could be decoded were kept", damage)
	}
	_, settings := s.current()
	if !s.reported {
		s.reported = true
		if _, still := s.reader.(*giantReader); !still { // no packet was decoded
			s.host.Ended(work)
		}
		if errors.Is(cause, sample.ErrSkipped) {
			s.host.Warn(cause.Error())
		} else if !s.begun {
			s.host.Warn("no frame fits the choice of start, end and sampler")
		}
		if damage != nil && !settings.FailOnDamage {
			s.host.Warn(damage.Error())
		}
	}
	if damage != nil && settings.FailOnDamage {
		return s.named(damage)
	}
	return io.EOF
}

// Select makes Next give the frames of another sampler. A file starts again from the sampler's first frame,
// and keeps what it has learnt of its frames. A live input goes on from where it is.
func (s *Source) Select(spec sample.Spec) error {
	reader, settings := s.current()
	settings.Sample = spec
	if err := settings.Check(); err != nil {
		return s.named(err)
	}
	s.applySettings(settings)
	if finite, is := reader.(finiteReader); is {
		s.begun, s.reported = false, false
		return s.named(finite.Select(settings.spec()))
	}
	s.sought = 0
	return nil
}

// Count is how many frames the sampler chooses from a file. It is to be called before Next, or after Select.
func (s *Source) Count(ctx context.Context) (int64, error) {
	if s.reader == nil {
		if err := s.openFile(ctx); err != nil {
			return 0, s.named(err)
		}
	}
	finite, is := s.reader.(finiteReader)
	if !is {
		return 0, s.named(errors.New("a live input's frames cannot be counted"))
	}
	count, err := finite.Count(ctx)
	return count, s.named(err)
}

func (s *Source) applySettings(to Settings) {
	s.mu.Lock()
	defer s.mu.Unlock()
	to.Control = s.settings.Control
	s.settings, s.input = to, to.Input()
	if live, is := s.reader.(*camera.Reader); is {
		live.Retune(to.forCamera())
	}
}

// Seek makes Next go on from the first frame whose PTS is at or after a time.
func (s *Source) Seek(to time.Duration) error {
	reader, settings := s.current()
	if finite, is := reader.(finiteReader); is {
		s.begun = s.begun || to > 0
		return s.named(finite.Seek(to))
	} else if s.Live() && s.begun || to > 0 && (settings.IsLive() || s.Live() && settings.Control != nil) {
		return ErrNotSeekable
	}
	s.sought = to
	return nil
}

// Input identifies the source.
func (s *Source) Input() frame.Input {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.input
}

// Live reports whether the input is live, as far as is known yet.
func (s *Source) Live() bool {
	reader, _ := s.current()
	_, live := reader.(*camera.Reader)
	return live
}

// Problem says why a live input is down, or is empty. It may be called after Close.
func (s *Source) Problem() string {
	reader, _ := s.current()
	if live, is := reader.(*camera.Reader); is {
		return live.State().Problem
	}
	return ""
}

// KeepsTime reports whether the frames may have a Due that the host should heed. One with a Control queues them, and times them itself.
func (s *Source) KeepsTime() bool {
	_, settings := s.current()
	return s.Live() && settings.Paced() && settings.Control == nil && settings.Sample.CheckLive() == nil
}

// First describes a file's frame 0, whether or not the sampler takes it, once Next has returned a frame.
// For other inputs its Format is nil.
func (s *Source) First() frame.Video {
	if r, isFile := s.reader.(*file.Reader); isFile {
		return r.First()
	}
	return frame.Video{}
}

// Version tells an opened file's content from another at its location, as far as its server allows. It is empty for other inputs.
func (s *Source) Version() string {
	if r, isFile := s.reader.(*file.Reader); isFile {
		return r.Version()
	}
	return ""
}

// Start is a time before which no frame has its PTS.
func (s *Source) Start() time.Duration {
	reader, settings := s.current()
	// A Control can move the start.
	if _, still := reader.(*giantReader); still || settings.Control != nil && s.Live() || settings.Sample.Start == nil || settings.Sample.Reorders() {
		return 0
	}
	seconds, _ := settings.Sample.Start.Float64()
	return time.Duration(min(seconds, 1<<32) * float64(time.Second))
}

// Duration is the end of the last frame's PTS, or zero if that is unknown.
func (s *Source) Duration() time.Duration {
	reader, _ := s.current()
	if finite, is := reader.(finiteReader); is {
		return finite.Duration()
	}
	return 0
}

// Progress is the share of the input that has been read, or 0 if that is unknown.
func (s *Source) Progress() float64 {
	reader, _ := s.current()
	if finite, is := reader.(finiteReader); is {
		return finite.Progress()
	}
	return 0
}

// Packets counts those that have been given to a decoder.
func (s *Source) Packets() int64 {
	if reader, _ := s.current(); reader != nil {
		return reader.Packets()
	}
	return 0
}

// Close closes the input. Pictures that were returned stay valid.
func (s *Source) Close() {
	reader, settings := s.current()
	if reader != nil {
		reader.Close()
	}
	if settings.Control != nil && s.Live() {
		settings.Control.detach(s)
	}
}
