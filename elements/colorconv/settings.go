package colorconv

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/convert"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/gstx"
	"github.com/framepipe/framepipe/internal/property"
)

type settings struct {
	backend.Request
	// format is nil where downstream chooses.
	format   *frame.Format
	size     convert.Size
	fit      convert.Fit
	matrix   frame.Matrix
	levels   frame.Range
	transfer uint8
	// crop and background have passed their parsers.
	crop, background string
	resampling       convert.Filter
	autorotate       bool
	toneMap          toneMapping
	dtype            frame.DType
	// mean and std have passed their parsers.
	mean, std string
}

// toneMapping says which video becomes SDR with BT.709 primaries.
type toneMapping int

const (
	mapHDR toneMapping = iota
	mapNone
	mapAll
)

func (m toneMapping) covers(c frame.Color) bool {
	return m == mapHDR && c.HDR() || m == mapAll && c.NeedsMapping()
}

var table = property.Table[settings]{
	Defaults: settings{matrix: frame.MatrixUnspecified, transfer: frame.CodeUnspecified, autorotate: true, background: "white"},
	Properties: append([]property.Property[settings]{
		property.Enum("format", "The output's pixel format; auto is what the next element prefers, or else RGB. GRAY16 is uint16, and keeps the values of a gray input", formatChoices(),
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
		property.List("crop", "The part of the upright picture to keep, before resizing, as x,y,w,h in pixels", property.Parses(parseCrop),
			func(s *settings) *string { return &s.crop }),
		property.Enum("filter", "How to resize, as Pillow's filters of these names do",
			[]property.Choice[convert.Filter]{
				{Name: "bilinear", Value: convert.Bilinear}, {Name: "bicubic", Value: convert.Bicubic}, {Name: "nearest", Value: convert.Nearest},
			},
			func(s *settings) *convert.Filter { return &s.resampling }),
		property.Enum("matrix", "The input's YUV matrix, overriding its tags",
			[]property.Choice[frame.Matrix]{
				{Name: "auto", Value: frame.MatrixUnspecified}, {Name: "bt601", Value: frame.MatrixBT601},
				{Name: "bt709", Value: frame.MatrixBT709}, {Name: "bt2020", Value: frame.MatrixBT2020}, {Name: "ycgco", Value: frame.MatrixYCgCo},
			},
			func(s *settings) *frame.Matrix { return &s.matrix }),
		property.Enum("range", "The input's range, overriding its tags",
			[]property.Choice[frame.Range]{
				{Name: "auto", Value: frame.RangeUnspecified}, {Name: "limited", Value: frame.RangeLimited}, {Name: "full", Value: frame.RangeFull},
			},
			func(s *settings) *frame.Range { return &s.levels }),
		property.Enum("transfer", "The input's transfer, overriding its tags",
			[]property.Choice[uint8]{
				{Name: "auto", Value: frame.CodeUnspecified}, {Name: "sdr", Value: frame.TransferBT709},
				{Name: "pq", Value: frame.TransferPQ}, {Name: "hlg", Value: frame.TransferHLG},
			},
			func(s *settings) *uint8 { return &s.transfer }),
		property.Bool("autorotate", "Turn and mirror the picture upright, as its orientation tag says",
			func(s *settings) *bool { return &s.autorotate }),
		property.Enum("tonemap", "auto makes SDR with BT.709 primaries of PQ and HLG; all does so of wide-gamut SDR too",
			[]property.Choice[toneMapping]{{Name: "auto", Value: mapHDR}, {Name: "none", Value: mapNone}, {Name: "all", Value: mapAll}},
			func(s *settings) *toneMapping { return &s.toneMap }),
		property.Text("background", "The colour behind transparency: a name such as white or black, or #rrggbb", property.Parses(parseBackground),
			func(s *settings) *string { return &s.background }),
		property.Enum("dtype", "The type of the output's values; all but uint8 are RGB, BGR, RGBP or gray. Floats are (value - mean)/std, of a value from 0 to 1", dtypeChoices(),
			func(s *settings) *frame.DType { return &s.dtype }),
		property.List("mean", "What floats have subtracted: one number, or one for each channel in the output's order; 0 if not set",
			property.Parses(parseChannels), func(s *settings) *string { return &s.mean }),
		property.List("std", "What floats are divided by: one number, or one for each channel in the output's order; 1 if not set",
			checkStd, func(s *settings) *string { return &s.std }),
	}, property.Backend(func(s *settings) *backend.Request { return &s.Request })...),
	Check: settings.check,
}

func (s settings) check() error {
	if s.size.ShortSide > 0 && s.size.Width+s.size.Height > 0 {
		return errors.New("short-side cannot be set together with width or height")
	}
	return s.checkValues()
}

func formatChoices() []property.Choice[*frame.Format] {
	choices := []property.Choice[*frame.Format]{{Name: "auto"}}
	for _, format := range append(slices.Clone(convert.OutputFormats), frame.Gray16) {
		choices = append(choices, property.Choice[*frame.Format]{Name: formatName(format), Value: format})
	}
	return choices
}

// formatName leaves out the order of bytes, which is the next element's to choose.
func formatName(f *frame.Format) string { return strings.TrimSuffix(f.Name, "_LE") }

var gray16 = []*frame.Format{frame.Gray16, frame.Gray16BE}

func (s settings) isGray() bool { return s.format != nil && s.format.Model == frame.ModelGray }

// isGray16 holds where either of format and dtype asks for the 16 bits.
func (s settings) isGray16() bool {
	return s.isGray() && (s.dtype == frame.Uint16 || s.dtype == frame.Uint8 && s.format == frame.Gray16)
}

// givesTensors holds for the output that GStreamer has no raw video for.
func (s settings) givesTensors() bool { return s.dtype != frame.Uint8 && !s.isGray16() }

func (s settings) formats() []*frame.Format {
	switch {
	case s.isGray16():
		return gray16
	case s.isGray():
		return []*frame.Format{frame.Gray8}
	case s.format != nil:
		return []*frame.Format{s.format}
	case s.givesTensors():
		return s.tensorFormats()
	default:
		return slices.Concat(convert.OutputFormats, gray16)
	}
}

// favourites are the formats that are chosen if the next element takes any of them, whatever it prefers.
func (s settings) favourites(in frame.Video) []*frame.Format {
	switch {
	case s.format == nil && s.dtype == frame.Uint8:
		return convert.OutputFormats
	case s.format == nil && s.dtype == frame.Uint16 && in.IsGray():
		return []*frame.Format{frame.Gray16}
	default:
		return s.formats()
	}
}

func (s settings) caps() (takes, gives string) { return gstx.RawCaps(frame.Formats...), s.outputCaps() }

// outputCaps start with the media type that the settings give. The defaults' also make the pad template.
func (s settings) outputCaps() string {
	if s.givesTensors() {
		return gstx.TypedCaps(s.dtype, s.formats()...) + s.fixedSides()
	}
	return gstx.RawCaps(s.formats()...) + s.fixedSides() + ";" + gstx.TensorCaps
}

// fixedSides are the caps fields that the settings fix, whatever the input.
func (s settings) fixedSides() (fields string) {
	if s.size.Width > 0 {
		fields += ",width=" + strconv.Itoa(s.size.Width)
	}
	if s.size.Height > 0 {
		fields += ",height=" + strconv.Itoa(s.size.Height)
	}
	return fields
}
