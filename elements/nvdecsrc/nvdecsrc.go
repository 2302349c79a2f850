// Package nvdecsrc is the element that decodes the frames asked of a video file or a camera. The work is done by package source.
package nvdecsrc

import (
	"context"
	"fmt"

	"github.com/framepipe/framepipe/internal/gst/element"
	"github.com/framepipe/framepipe/internal/gst/repack"
	"github.com/framepipe/framepipe/internal/source"
)

// Class defines the element.
var Class = &element.Class[settings]{
	Name: "nvdecsrc", Title: "Video file and camera source", Category: "Source/Decoder/Video",
	Summary:        "Decodes the frames asked of a video file or a camera, with NVDEC or libavcodec",
	Advice:         "Taking fewer frames, with its fps, count or keyframes, skips some of the decoding.",
	Table:          table,
	Caps:           settings.caps,
	SourceSettings: settings.source,
	NewSource:      open,
}

// reader gives a source's frames in a layout that the next element takes.
type reader struct {
	*source.Source
	repacker *repack.Repacker
	begun    bool
}

func open(e *element.Instance, s settings) (element.Source, error) {
	s.Control, s.IsFile = e.Host().Control, e.Host().IsFile
	opened, err := source.Open(s.source(), source.Host{
		Warn: e.Warn, Inform: e.Inform, NewStage: e.NewStage, Activity: &e.Activity, Group: e.PipelineID(),
		Ended: func(work source.Work) {
			e.ReportDecoding(element.Decoding{Packets: work.Packets, Unplanned: work.Unplanned, JPEG: work.JPEG, Empty: work.Empty})
		},
	})
	if err != nil {
		return nil, err
	} else if tell := e.Host().Opened; tell != nil {
		tell(e.Name(), opened)
	}
	return &reader{Source: opened, repacker: repack.New(e)}, nil
}

func (r *reader) Next(ctx context.Context) (element.Frame, error) {
	f, err := r.Source.Next(ctx)
	if err != nil {
		return element.Frame{}, err
	}
	out := element.Frame{Identity: f.Identity, PTS: f.PTS, Duration: f.Duration, Due: f.Due}
	if !r.begun {
		r.begun, out.First = true, r.repacker.Choose(r.First())
	}
	if out.Picture, out.Video, err = r.repacker.Repack(f.Picture, f.Video); err != nil {
		return element.Frame{}, fmt.Errorf("%s: %w", r.Input().Source, err)
	}
	return out, nil
}

func (r *reader) Close() {
	r.Source.Close()
	r.repacker.Close()
}
