package nvdecsrc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/framepipe/framepipe/internal/decode"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/gstx"
	"github.com/framepipe/framepipe/internal/sample"
)

// liveSource reads a camera, or a file that is played as one.
type liveSource struct {
	listener
	location decode.Location
	camera   *Camera
	reader   *decode.Live
	repacker repacker
	input    atomic.Pointer[frame.Input]
	start    time.Duration
	// empty holds until there is a frame, and reported is set at the first end.
	empty, reported bool
}

// listener names the input in what a reader says.
type listener struct {
	*gstx.Element
	source string
}

func (l listener) Warn(text string)   { l.Element.Warn(l.source + ": " + text) }
func (l listener) Inform(text string) { l.Element.Inform(l.source + ": " + text) }

func openLive(element *gstx.Element, s settings) (*liveSource, error) {
	input, connection, tuning := s.input(), s.connection(), s.tuning()
	source := &liveSource{listener: listener{element, input.Source}, camera: s.camera, repacker: repacker{element: element}, empty: true}
	source.input.Store(&input)
	source.location, connection.Proven = connection.Location, s.camera != nil && s.camera.hasProven(connection.Location)
	if s.camera == nil {
		source.start = startOf(&tuning.Sample)
	} else if s.paced() {
		// Whoever joined it will not hold it back, even if its URL turns out to be a file's.
		connection.Realtime = s.realtime || s.loop
	}
	var err error
	if source.reader, err = decode.OpenLive(connection, tuning, source.listener); err != nil {
		return nil, fmt.Errorf("%s: %w", input.Source, err)
	}
	if s.camera != nil {
		s.camera.attach(source)
	}
	return source, nil
}

func (s *liveSource) retune(to settings) {
	s.input.Store(new(to.input()))
	s.reader.Retune(to.tuning())
}

func (s *liveSource) Next(ctx context.Context) (gstx.Frame, error) {
	f, err := s.reader.Next(ctx)
	if errors.Is(err, decode.ErrFinite) && s.camera != nil {
		s.camera.foundFinite()
		return gstx.Frame{}, io.EOF
	} else if errors.Is(err, io.EOF) || errors.Is(err, sample.ErrSkipped) {
		s.end(err)
		return gstx.Frame{}, io.EOF
	}
	out := gstx.Frame{Identity: f.Identity, PTS: f.PTS, Duration: f.Video.Rate.Period()}
	if err == nil {
		s.empty = false
		out.Picture, out.Video, err = s.repacker.repack(f.Picture, f.Video)
	}
	if err != nil {
		return gstx.Frame{}, fmt.Errorf("%s: %w", s.source, err)
	}
	return out, nil
}

func (s *liveSource) end(cause error) {
	if s.reported {
		return
	}
	s.reported = true
	s.ReportDecoding(gstx.Decoding{Packets: s.reader.Packets()})
	if errors.Is(cause, sample.ErrSkipped) {
		s.Warn(cause.Error())
	} else if s.empty {
		s.Warn(noFrameFits)
	}
}

// Seek allows only the one with which every source starts.
func (s *liveSource) Seek(to time.Duration) error {
	if to > 0 || !s.empty {
		return gstx.ErrNotSeekable
	}
	return nil
}

func (s *liveSource) Input() frame.Input      { return *s.input.Load() }
func (s *liveSource) Start() time.Duration    { return s.start }
func (s *liveSource) Duration() time.Duration { return 0 }
func (s *liveSource) Progress() float64       { return 0 }
func (s *liveSource) Packets() int64          { return s.reader.Packets() }
func (s *liveSource) Live() bool              { return true }

func (s *liveSource) Close() {
	s.reader.Close()
	s.repacker.close()
	if s.camera != nil {
		s.camera.detach(s)
	}
}
