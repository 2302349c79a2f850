// Package sink is framesink, the element that writes frames to files.
package sink

import (
	"errors"
	"strings"
	"sync/atomic"

	"github.com/go-gst/go-gst/gst"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/gstx"
	"github.com/framepipe/framepipe/internal/property"
	"github.com/framepipe/framepipe/internal/store"
)

// Run is what the sinks of one run share. The zero value is ready for use.
type Run struct {
	claims        store.Claims
	Frames, Bytes atomic.Int64
}

// Join makes a framesink part of a run; by itself, each start is a run.
func (r *Run) Join(element *gst.Element) { Class.Update(element, func(s *settings) { s.run = r }) }

func (r *Run) add(file []byte) {
	r.Frames.Add(1)
	r.Bytes.Add(int64(len(file)))
}

// Class defines the element.
var Class = &gstx.Class[settings]{
	Name: "framesink", Title: "Frame file sink", Category: "Sink/File",
	Summary:    "Writes a file for each frame",
	Table:      table,
	Caps:       func(settings) (string, string) { return property.AnyMedia, "" },
	CheckInput: checkInput,
	NewSink:    start,
}

type sink struct {
	element *gstx.Element
	settings
	files *store.Files
	// limited says that max-age or max-bytes is set.
	limited bool

	// live is set while live frames are written. Unless the sink has joined a series,
	// it has its own, for the input called ownName.
	live    *store.Writer
	own     *store.Series
	ownName string

	// raw is set for uncompressed frames, which are written without row padding.
	raw    *gstx.VideoCaps
	packed []byte

	// input, fromLive and arrivals stand in where a frame has no identity.
	input    frame.Input
	fromLive bool
	arrivals int64

	// previous is the last frame stored, and count how many its input or clip has had.
	previous frame.Identity
	count    int64
}

func start(element *gstx.Element, s settings) (gstx.Sink, error) {
	template, err := store.ParseTemplate(s.location)
	if err != nil {
		return nil, err
	}
	if s.run == nil {
		s.run = &Run{}
	}
	claims := &s.run.claims
	if s.update {
		claims = nil
	}
	started := &sink{element: element, settings: s, files: store.NewFiles(template, claims), limited: !s.output().Limits.IsZero()}
	if s.series != nil && !s.rehearsal {
		if started.live, err = s.series.files.Open(s.output(), element.Warn); err != nil {
			return nil, err
		}
	}
	return started, nil
}

// Close ends the writing of live frames, and the retention of a series of the sink's own.
func (s *sink) Close() {
	if s.live != nil {
		s.live.Close()
	}
	if s.own != nil {
		s.own.Close()
	}
	s.live, s.own = nil, nil
}

func (s *sink) SetCaps(caps gstx.Caps) (err error) {
	if err := checkInput(s.settings, caps.MediaType()); err != nil {
		return err
	}
	if s.raw = nil; caps.MediaType() == gstx.RawVideo {
		s.raw, err = caps.Video()
	}
	return err
}

func (s *sink) Write(buffer gstx.Buffer) error {
	id, identified := s.identify(buffer)
	if s.raw == nil {
		return buffer.Read(func(data []byte) error { return s.store(id, identified, data) })
	}
	picture, err := s.raw.Picture(buffer)
	if err != nil {
		return err
	}
	defer picture.Release()
	if s.packed, err = picture.AppendPacked(s.packed[:0]); err != nil {
		return err
	}
	return s.store(id, identified, s.packed)
}

func (s *sink) identify(buffer gstx.Buffer) (id frame.Identity, identified bool) {
	s.arrivals++
	if id, found := buffer.Identity(); found {
		return id, true
	}
	if s.input.Name == "" {
		s.input, s.fromLive = s.element.Upstream(), s.element.UpstreamIsLive()
		if s.input.Name == "" && strings.Trim(s.input.Source, "/") != "" {
			s.input.Name = store.NameOf(s.input.Source)
		} else if s.input.Name == "" {
			s.input.Name = s.element.PipelineName()
		}
	}
	return frame.Identity{Input: s.input, Index: s.arrivals - 1, Time: buffer.Time()}, false
}

var errNotLive = errors.New("max-age and max-bytes are for live inputs; remove them, or play the file as a camera with nvdecsrc's realtime")

func (s *sink) store(id frame.Identity, identified bool, data []byte) error {
	// Not every source says that it is live, but limits do.
	switch live := s.series != nil || id.Live() || !identified && (s.fromLive || s.limited); {
	case live && s.rehearsal:
		return nil
	case live:
		return s.storeLive(id, identified, data)
	case s.limited:
		return errNotLive
	}
	if id.Input != s.previous.Input || id.Clip != s.previous.Clip {
		s.count = 0
	}
	n := int64(s.firstNumber) + s.count
	if s.previous, s.count = id, s.count+1; s.rehearsal {
		return s.files.Rehearse(id, n)
	} else if err := s.files.Write(id, n, data); err != nil {
		return err
	}
	s.run.add(data)
	return nil
}

func (s *sink) storeLive(id frame.Identity, identified bool, data []byte) (err error) {
	if s.series == nil && (s.live == nil || id.Name != s.ownName) {
		s.Close()
		s.own, s.ownName = store.NewSeries(id.Name), id.Name
		if s.live, err = s.own.Open(s.output(), s.element.Warn); err != nil {
			return err
		}
	}
	written, err := s.live.Write(id, identified, data)
	if written {
		s.run.add(data)
	}
	return err
}
