package colorconv

import (
	"errors"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/convert"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/property"
)

type settings struct {
	backend.Request
	// format is nil where downstream chooses.
	format *frame.Format
	size   convert.Size
	fit    convert.Fit
	matrix frame.Matrix
	levels frame.Range
}

var table = property.Table[settings]{
	Defaults: settings{matrix: frame.MatrixUnspecified},
	Properties: append([]property.Property[settings]{
		property.Enum("format", "The output's pixel format; auto is what the next element prefers, or else RGB", formatChoices(),
			func(s *settings) **frame.Format { return &s.format }),
		property.Int("width", "The output's width; alone, it keeps the display aspect ratio", 0, frame.MaxSide,
			func(s *settings) *int { return &s.size.Width }),
		property.Int("height", "The output's height; alone, it keeps the display aspect ratio", 0, frame.MaxSide,
			func(s *settings) *int { return &s.size.Height }),
		property.Int("short-side", "The length of the output's shorter side, keeping the display aspect ratio", 0, frame.MaxSide,
			func(s *settings) *int { return &s.size.ShortSide }),
		property.Enum("fit", "With both width and height: crop to the centre, pad with black, or stretch",
			[]property.Choice[convert.Fit]{{Name: "crop", Value: convert.Crop}, {Name: "pad", Value: convert.Pad}, {Name: "stretch", Value: convert.Stretch}},
			func(s *settings) *convert.Fit { return &s.fit }),
		property.Enum("matrix", "The input's YUV matrix, overriding its tags",
			[]property.Choice[frame.Matrix]{
				{Name: "auto", Value: frame.MatrixUnspecified}, {Name: "bt601", Value: frame.MatrixBT601},
				{Name: "bt709", Value: frame.MatrixBT709}, {Name: "bt2020", Value: frame.MatrixBT2020},
			},
			func(s *settings) *frame.Matrix { return &s.matrix }),
		property.Enum("range", "The input's range, overriding its tags",
			[]property.Choice[frame.Range]{
				{Name: "auto", Value: frame.RangeUnspecified}, {Name: "limited", Value: frame.RangeLimited}, {Name: "full", Value: frame.RangeFull},
			},
			func(s *settings) *frame.Range { return &s.levels }),
	}, property.Backend(func(s *settings) *backend.Request { return &s.Request })...),
	Check: func(s settings) error {
		if s.size.ShortSide > 0 && s.size.Width+s.size.Height > 0 {
			return errors.New("short-side cannot be set together with width or height")
		}
		return nil
	},
}

func formatChoices() []property.Choice[*frame.Format] {
	choices := []property.Choice[*frame.Format]{{Name: "auto"}}
	for _, format := range convert.OutputFormats {
		choices = append(choices, property.Choice[*frame.Format]{Name: format.Name, Value: format})
	}
	return choices
}

func (s settings) formats() []*frame.Format {
	if s.format == nil {
		return convert.OutputFormats
	}
	return []*frame.Format{s.format}
}
