// Package nvdecsrc is the element that decodes a video file.
package nvdecsrc

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/decode"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/gstx"
	"github.com/framepipe/framepipe/internal/property"
	"github.com/framepipe/framepipe/internal/store"
)

type settings struct {
	backend.Request
	location, inputName string
	threads             int
}

// Class defines the element.
var Class = &gstx.Class[settings]{
	Name: "nvdecsrc", Title: "Video file source", Category: "Source/Decoder/Video",
	Summary: "Decodes a video file with NVDEC or libavcodec",
	Table: property.Table[settings]{
		Properties: append([]property.Property[settings]{
			property.Text("location", "The file to read", nil, func(s *settings) *string { return &s.location }),
			property.Text("input-name", "What {name} stands for; by default the file's name without its extension", nil,
				func(s *settings) *string { return &s.inputName }),
			property.Int("threads", "Threads for decoding on the CPU; 0 suits one input that has all cores to itself", 0, 64,
				func(s *settings) *int { return &s.threads }),
		}, property.Backend(func(s *settings) *backend.Request { return &s.Request })...),
	},
	Caps:      func(settings) (string, string) { return "", gstx.RawCaps(frame.Formats...) },
	NewSource: open,
}

type source struct {
	element  *gstx.Element
	input    frame.Input
	duration time.Duration
	reader   *decode.Reader
	repacker repacker
	// read reports that the reader has moved since it was opened or rewound.
	read, warned bool
}

func open(element *gstx.Element, s settings) (gstx.Source, error) {
	if s.location == "" {
		return nil, errors.New("location is not set")
	}
	reader, err := decode.Open(s.location, element.NewStage(s.Request), cmp.Or(s.threads, decode.Threads(1)))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.location, err)
	}
	reader.Canceled = element.Flushing
	return &source{
		element: element, reader: reader, duration: reader.Duration(),
		input:    frame.Input{Source: s.location, Name: cmp.Or(s.inputName, store.NameOf(s.location))},
		repacker: repacker{accepts: element.Accepts},
	}, nil
}

func (s *source) Next() (gstx.Frame, error) {
	s.read = true
	f, err := s.reader.Next()
	if errors.Is(err, io.EOF) {
		if damage := s.reader.Damage(); damage != nil && !s.warned {
			s.warned = true
			s.element.Warn(fmt.Sprintf("%s: %v; the frames that could be decoded were kept", s.input.Source, damage))
		}
		return gstx.Frame{}, io.EOF
	}
	if err == nil {
		f.Picture, f.Video, err = s.repacker.repack(f.Picture, f.Video)
	}
	if err != nil {
		return gstx.Frame{}, fmt.Errorf("%s: %w", s.input.Source, err)
	}
	return gstx.Frame(f), nil
}

func (s *source) Rewind(time.Duration) error {
	if !s.read {
		return nil
	}
	s.read = false
	if err := s.reader.Rewind(); err != nil {
		return fmt.Errorf("%s: %w", s.input.Source, err)
	}
	return nil
}

func (s *source) Input() frame.Input { return s.input }

func (s *source) Duration() time.Duration { return s.duration }

func (s *source) Close() {
	s.reader.Close()
	s.repacker.close()
}
