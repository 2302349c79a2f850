// Package sink is framesink, the element that writes frames to files.
package sink

import (
	"math"
	"strings"
	"sync/atomic"

	"github.com/go-gst/go-gst/gst"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/gstx"
	"github.com/framepipe/framepipe/internal/property"
	"github.com/framepipe/framepipe/internal/store"
)

type settings struct {
	location    string
	firstNumber int
	run         *Run
}

// Run is what the sinks of one run share. The zero value is ready for use.
type Run struct {
	claims        store.Claims
	Frames, Bytes atomic.Int64
}

// Join makes a framesink part of a run; by itself, each start is a run.
func (r *Run) Join(element *gst.Element) { Class.Update(element, func(s *settings) { s.run = r }) }

// Class defines the element.
var Class = &gstx.Class[settings]{
	Name: "framesink", Title: "Frame file sink", Category: "Sink/File",
	Summary: "Writes a file for each frame",
	Table: property.Table[settings]{
		Defaults: settings{location: "{name}/{frame:06}.jpg"},
		Properties: []property.Property[settings]{
			property.Template("location", "Where each frame goes: a path with {name}, {frame}, {time}, {clip} or {n}, padded as in {frame:06}",
				checkLocation, func(s *settings) *string { return &s.location }),
			property.Int("start-number", "What {n} starts from", 0, math.MaxInt32, func(s *settings) *int { return &s.firstNumber }),
		},
	},
	Caps:       func(settings) (string, string) { return property.AnyMedia, "" },
	CheckInput: checkInput,
	NewSink:    start,
}

type sink struct {
	element *gstx.Element
	settings
	files *store.Files

	// raw is set for uncompressed frames, which are written without row padding.
	raw    *gstx.VideoCaps
	packed []byte

	// input and arrivals stand in where a frame has no identity.
	input    frame.Input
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
	return &sink{element: element, settings: s, files: store.NewFiles(template, &s.run.claims)}, nil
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
	id := s.identify(buffer)
	if s.raw == nil {
		return buffer.Read(func(data []byte) error { return s.store(id, data) })
	}
	picture, err := s.raw.Picture(buffer)
	if err != nil {
		return err
	}
	defer picture.Release()
	if s.packed, err = picture.AppendPacked(s.packed[:0]); err != nil {
		return err
	}
	return s.store(id, s.packed)
}

func (s *sink) identify(buffer gstx.Buffer) frame.Identity {
	s.arrivals++
	if id, found := buffer.Identity(); found {
		return id
	}
	if s.input.Name == "" {
		s.input = s.element.Upstream()
		if s.input.Name == "" && strings.Trim(s.input.Source, "/") != "" {
			s.input.Name = store.NameOf(s.input.Source)
		} else if s.input.Name == "" {
			s.input.Name = s.element.PipelineName()
		}
	}
	return frame.Identity{Input: s.input, Index: s.arrivals - 1, Time: buffer.Time()}
}

func (s *sink) store(id frame.Identity, data []byte) error {
	if id.Input != s.previous.Input || id.Clip != s.previous.Clip {
		s.count = 0
	}
	if err := s.files.Write(id, int64(s.firstNumber)+s.count, data); err != nil {
		return err
	}
	s.previous, s.count = id, s.count+1
	s.run.Frames.Add(1)
	s.run.Bytes.Add(int64(len(data)))
	return nil
}
