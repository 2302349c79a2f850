// Package nvdecsrc is the element that decodes the frames asked of a video file or a camera.
package nvdecsrc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/framepipe/framepipe/internal/decode"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/gstx"
	"github.com/framepipe/framepipe/internal/sample"
)

// Class defines the element.
var Class = &gstx.Class[settings]{
	Name: "nvdecsrc", Title: "Video file and camera source", Category: "Source/Decoder/Video",
	Summary:   "Decodes the frames asked of a video file or a camera, with NVDEC or libavcodec",
	Table:     table,
	Caps:      settings.caps,
	NewSource: open,
}

// source reads a file.
type source struct {
	element      *gstx.Element
	input        frame.Input
	failOnDamage bool
	reader       *decode.Reader
	repacker     repacker
	// rate is the sampled rate of the stream.
	rate frame.Ratio
	// empty holds until there is a frame or a seek. begun is set at the first frame, and reported at the first end.
	empty, begun, reported bool
}

const noFrameFits = "no frame fits the choice of start, end and sampler"

func open(element *gstx.Element, s settings) (gstx.Source, error) {
	if giant, err := openGiant(element, s); giant != nil || err != nil {
		return giant, err
	}
	switch {
	case s.location == "":
		return nil, errors.New("location is not set")
	case s.isLive() || s.mayBeLive() && s.camera != nil:
		return openLive(element, s)
	case decode.Location(s.location).IsHTTP() || decode.Location(s.location).IsS3():
		return openRemote(element, s)
	}
	reader, err := decode.Open(s.location, element.NewStage(s.Request), s.fileOptions(element))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.location, err)
	}
	return newSource(element, s, reader), nil
}

func newSource(element *gstx.Element, s settings, reader *decode.Reader) *source {
	return &source{
		element: element, input: s.input(), failOnDamage: s.failOnDamage, reader: reader, empty: true,
		repacker: repacker{element: element}, rate: reader.Sample.SampledRate(reader.Rate()),
	}
}

func (s *source) Next(ctx context.Context) (gstx.Frame, error) {
	f, err := s.reader.Next(ctx)
	if errors.Is(err, io.EOF) || errors.Is(err, sample.ErrSkipped) {
		return gstx.Frame{}, s.end(err)
	}
	out := gstx.Frame{Identity: f.Identity, PTS: f.PTS, Duration: cmp.Or(s.rate, f.Video.Rate).Period()}
	if err == nil {
		if !s.begun {
			out.First = s.reader.First()
			out.First.Rate = s.rate
			out.First = s.repacker.choose(out.First)
		}
		s.empty, s.begun, f.Video.Rate = false, true, s.rate
		out.Picture, out.Video, err = s.repacker.repack(f.Picture, f.Video)
	}
	if err != nil {
		return gstx.Frame{}, fmt.Errorf("%s: %w", s.input.Source, err)
	}
	return out, nil
}

// end reports on the input, and returns io.EOF unless it is to fail.
func (s *source) end(cause error) error {
	var damage error
	if found := s.reader.Damage(); found != nil {
		damage = fmt.Errorf("%s: %w; the frames that could be decoded were kept", s.input.Source, found)
	}
	if !s.reported {
		s.reported = true
		work := s.reader.Work()
		s.element.ReportDecoding(gstx.Decoding{Packets: work.Packets, Unplanned: work.Unplanned, JPEG: work.JPEG, Empty: s.empty})
		if errors.Is(cause, sample.ErrSkipped) {
			s.element.Warn(fmt.Sprintf("%s: %v", s.input.Source, cause))
		} else if s.empty {
			s.element.Warn(s.input.Source + ": " + noFrameFits)
		}
		if damage != nil && !s.failOnDamage {
			s.element.Warn(damage.Error())
		}
	}
	if damage != nil && s.failOnDamage {
		return damage
	}
	return io.EOF
}

func (s *source) Seek(to time.Duration) error {
	s.empty = s.empty && to == 0
	if err := s.reader.Seek(to); err != nil {
		return fmt.Errorf("%s: %w", s.input.Source, err)
	}
	return nil
}

func (s *source) Input() frame.Input { return s.input }

func (s *source) Start() time.Duration { return startOf(&s.reader.Sample) }

func startOf(spec *sample.Spec) time.Duration {
	if spec.Start == nil || spec.Reorders() {
		return 0
	}
	seconds, _ := spec.Start.Float64()
	return time.Duration(min(seconds, 1<<32) * float64(time.Second))
}

func (s *source) Duration() time.Duration { return s.reader.Duration() }

func (s *source) Progress() float64 { return s.reader.Progress() }

func (s *source) Packets() int64 { return s.reader.Packets() }

func (s *source) Close() {
	s.reader.Close()
	s.repacker.close()
}
