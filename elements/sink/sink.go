// Package sink is framesink, the element that writes frames to files, arrays, shards or standard output.
package sink

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/gstx"
	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/output/shard"
)

// Class defines the element.
var Class = &gstx.Class[settings]{
	Name: "framesink", Title: "Frame file sink", Category: "Sink/File",
	Summary:    "Writes frames as files, NumPy arrays, WebDataset shards or standard output",
	Table:      table,
	Caps:       settings.caps,
	CheckInput: checkInput,
	NewSink:    open,
}

type sink struct {
	element *gstx.Element
	settings
	name string
	kind Kind
	// limited says that max-age or max-bytes is set.
	limited bool
	reader  reader

	// oneShape is set for an array or standard output, whose raw frames all get the shape of the
	// input's first. admitted is set once the input has given a frame, and warned once one was padded.
	oneShape, admitted, warned bool
	first                      *shape

	to output.Destination
	// writer takes the frames that are not live, and all that go to standard output.
	writer output.FrameWriter
	wrote  func(Entry)
	live   liveOutput

	// input, fromLive and arrivals stand in where a frame has no identity.
	input    frame.Input
	fromLive bool
	arrivals int64
}

func open(element *gstx.Element, s settings) (gstx.Sink, error) {
	template, err := output.ParseTemplate(s.location)
	if err != nil {
		return nil, err
	}
	s.run = cmp.Or(s.run, &Run{})
	started := &sink{element: element, settings: s, name: element.Name(), kind: template.Kind(), limited: !s.output().Limits.IsZero()}
	started.reader.toPNG = template.Extension() == pngExtension
	if s.series != nil {
		if err := started.joinSeries(); err != nil {
			return nil, err
		}
	}
	if err := started.openWriter(template); err != nil {
		started.Close()
		return nil, err
	}
	_, received := started.writer.(handover)
	started.oneShape = started.kind == Array || started.kind == Stdout && !received
	element.KeepOneShape(started.oneShape)
	return started, nil
}

func (s *sink) openWriter(template *output.Template) (err error) {
	job := cmp.Or(s.job, &Job{})
	recipe := shard.Recipe{Unit: s.unit, Source: job.Source, Labels: job.Labels}
	recipe.Sidecars, _ = shard.ParseSidecars(s.sidecars)
	// A rehearsal without a job cannot know the columns.
	if err := shard.Fill(recipe.Sidecars, slices.Concat(job.PathAndName, job.Labels)); err != nil && (s.job != nil || !s.rehearsal) {
		return err
	}
	if s.rehearsal {
		job = &Job{}
	}
	s.wrote, s.to = job.Wrote, output.Destination{
		Template: template, FirstNumber: int64(s.firstNumber), Update: s.update, ShardSize: s.shardBytes(), Recipe: recipe,
		Claim: job.Claim, Target: job.Target, Failed: job.Failed, Aside: s.element.Aside, Mark: job.Mark, Scratch: job.Scratch, Rehearsal: s.rehearsal,
	}
	if job.Claim == nil {
		s.to.Claim = s.run.claim
	}
	switch {
	case s.kind == Stdout:
		s.writer, err = s.stdout(job, &s.to)
	case s.kind == Array:
		s.writer = s.to.Arrays()
	case s.kind == PooledTar && job.Spooled != nil:
		s.writer = s.to.Spool(func(file string, ends []int64) { job.Spooled(Spool{s.name, s.location, s.to.ShardSize, file, ends}) })
	case s.kind.IsTar():
		s.writer = s.to.Tars()
	default:
		s.writer = s.to.Files()
	}
	return err
}

func (s *sink) NewInput() { s.first, s.admitted, s.warned = nil, false, false }

func (s *sink) SetCaps(caps gstx.Caps) error {
	unreadable := s.reader.setCaps(caps)
	if err := cmp.Or(checkInput(s.settings, s.reader.media), unreadable); err != nil {
		return err
	} else if (s.kind == Array || s.kind.IsTar()) && !s.reader.isMember() {
		return fmt.Errorf("an array holds RGB, BGR, RGBP, GRAY8 or GRAY16, but the frames are %s; put colorconv before framesink", s.reader.describeRaw())
	}
	if extension := cmp.Or(s.reader.like.Extension, ".npy"); s.kind.IsTar() && shard.Uses(s.to.Recipe.Sidecars, extension) {
		return errSidecarClash(extension)
	}
	return s.keepShape()
}

func (s *sink) Write(buffer gstx.Buffer) error {
	id, identified := s.identify(buffer)
	if err := s.admit(id); err != nil {
		return err
	}
	return s.reader.read(buffer, func(f shard.Frame) error {
		f.Identity = id
		return s.store(f, identified)
	})
}

func (s *sink) End() error { return cmp.Or(s.writer.End(), s.live.end()) }

// Close removes what is unfinished, except that the open shard of a live input is kept.
func (s *sink) Close() {
	if s.writer != nil {
		s.writer.Close()
	}
	s.closeLive()
}

func (s *sink) identify(buffer gstx.Buffer) (id frame.Identity, identified bool) {
	s.arrivals++
	if id, found := buffer.Identity(); found {
		return id, true
	}
	if s.input.Name == "" {
		s.input, s.fromLive = s.element.Upstream(), s.element.UpstreamIsLive()
		if s.input.Name == "" && strings.Trim(s.input.Source, "/") != "" {
			s.input.Name = output.NameOf(s.input.Source)
		} else if s.input.Name == "" {
			s.input.Name = s.element.PipelineName()
		}
	}
	return frame.Identity{Input: s.input, Index: s.arrivals - 1, Time: buffer.Time()}, false
}

var (
	errNotLive = errors.New("max-age and max-bytes are for live inputs; remove them, or play the file as a camera with nvdecsrc's realtime")
	errNoClips = errors.New("sample is clip, but the frames are not clips; set nvdecsrc's clip-length, or set sample to frame or input")
)

func (s *sink) store(f shard.Frame, identified bool) error {
	// Not every source says that it is live, but limits do.
	switch live := s.series != nil || f.Live() || !identified && (s.fromLive || s.limited); {
	case s.unit == shard.PerClip && !f.Clipped:
		return errNoClips
	case live && s.kind != Stdout:
		return s.storeLive(f, identified)
	case s.limited:
		return errNotLive
	}
	if err := s.checkNotStreamed(f.Input); err != nil {
		return err
	}
	place, err := s.writer.Write(f)
	if err != nil || s.rehearsal {
		return err
	}
	if s.run.add(1, int64(len(f.Data))); s.wrote != nil {
		s.wrote(Entry{
			Sink: s.name, Frame: f.Index, Time: f.Time, Clip: f.Clip, Clipped: f.Clipped, RequestedTime: f.RequestedTime, Requested: f.Requested,
			Width: f.Width, Height: f.Height, PixelAspect: f.PixelAspect, Bytes: int64(len(f.Data)),
			Path: place.Path, Row: place.Row, Member: place.Member, Sample: place.Sample,
		})
	}
	return nil
}
