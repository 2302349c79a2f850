package colorconv

import (
	"encoding/hex"
	"fmt"
	"image"
	"image/color"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/convert"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/gst/media"
	"github.com/framepipe/framepipe/internal/property"
	"github.com/framepipe/framepipe/internal/transform"
)

type settings struct {
	backend.Request
	transform.Settings
	autorotate, upscale bool
	// These are kept as they were written, since a property must read back as it was set.
	crop, background, padColor, mean, std string
}

// parsed returns the complete settings. The properties have already checked their text.
func (s settings) parsed() transform.Settings {
	s.Crop, _ = parseCrop(s.crop)
	s.Background, _ = parseColor(s.background)
	s.Mean, _ = parseChannels(s.mean)
	s.Std, _ = parseChannels(s.std)
	s.PadColor, _ = parseColor(s.padColor)
	s.NoAutorotate, s.NoUpscale = !s.autorotate, !s.upscale
	return s.Settings
}

var table = property.Table[settings]{
	Defaults: settings{autorotate: true, upscale: true, background: "white", padColor: "black"},
	Properties: append([]property.Property[settings]{
		property.Enum("format", "The output's pixel format; auto is what the next element prefers, or else RGB. GRAY16 is uint16, and keeps the values of a gray input. RGBA and BGRA are opaque", formatChoices(),
			func(s *settings) **frame.Format { return &s.Format }),
		property.Int("width", "The output's width; alone, it keeps the display aspect ratio", 0, frame.MaxSide,
			func(s *settings) *int { return &s.Width }).WhilePlaying(),
		property.Int("height", "The output's height; alone, it keeps the display aspect ratio", 0, frame.MaxSide,
			func(s *settings) *int { return &s.Height }).WhilePlaying(),
		property.Int("short-side", "The length of the output's shorter side, keeping the display aspect ratio", 0, frame.MaxSide,
			func(s *settings) *int { return &s.ShortSide }).WhilePlaying(),
		property.Int("long-side", "The length of the output's longer side; with short-side, the smaller size counts", 0, frame.MaxSide,
			func(s *settings) *int { return &s.LongSide }).WhilePlaying(),
		property.Int("max-pixels", "Shrink an output that would have more pixels than this", 0, math.MaxInt32,
			func(s *settings) *int { return &s.MaxPixels }).WhilePlaying(),
		property.Int("multiple-of", "Round the output's sides to multiples of this: down if fit is crop, up if pad, and to the nearest if stretch", 0, frame.MaxSide,
			func(s *settings) *int { return &s.MultipleOf }).WhilePlaying(),
		property.Bool("upscale", "Whether a small picture is enlarged; if not, it is padded where the output's size is fixed",
			func(s *settings) *bool { return &s.upscale }).WhilePlaying(),
		property.List("pad-color", "The colour of padding: a name, #rrggbb, or r,g,b from 0 to 255", property.Parses(parseColor),
			func(s *settings) *string { return &s.padColor }).WhilePlaying(),
		property.Enum("fit", "With both width and height, or multiple-of: crop to the centre, pad, or stretch",
			[]property.Choice[convert.Fit]{{Name: "crop", Value: convert.Crop}, {Name: "pad", Value: convert.Pad}, {Name: "stretch", Value: convert.Stretch}},
			func(s *settings) *convert.Fit { return &s.Fit }).WhilePlaying(),
		property.List("crop", "The part of the upright picture to keep, before resizing, as x,y,w,h in pixels", property.Parses(parseCrop),
			func(s *settings) *string { return &s.crop }).WhilePlaying(),
		property.Enum("filter", "How to resize, as Pillow's filters of these names do",
			[]property.Choice[convert.Filter]{
				{Name: "bilinear", Value: convert.Bilinear}, {Name: "bicubic", Value: convert.Bicubic}, {Name: "nearest", Value: convert.Nearest},
			},
			func(s *settings) *convert.Filter { return &s.Filter }),
		property.Enum("matrix", "The input's YUV matrix, overriding its tags",
			[]property.Choice[frame.Matrix]{
				{Name: "auto"}, {Name: "bt601", Value: frame.MatrixBT601},
				{Name: "bt709", Value: frame.MatrixBT709}, {Name: "bt2020", Value: frame.MatrixBT2020}, {Name: "ycgco", Value: frame.MatrixYCgCo},
			},
			func(s *settings) *frame.Matrix { return &s.Matrix }),
		property.Enum("range", "The input's range, overriding its tags",
			[]property.Choice[frame.Range]{
				{Name: "auto"}, {Name: "limited", Value: frame.RangeLimited}, {Name: "full", Value: frame.RangeFull},
			},
			func(s *settings) *frame.Range { return &s.Range }),
		property.Enum("transfer", "The input's transfer, overriding its tags",
			[]property.Choice[uint8]{
				{Name: "auto"}, {Name: "sdr", Value: frame.TransferBT709},
				{Name: "pq", Value: frame.TransferPQ}, {Name: "hlg", Value: frame.TransferHLG},
			},
			func(s *settings) *uint8 { return &s.Transfer }),
		property.Bool("autorotate", "Turn and mirror the picture upright, as its orientation tag says",
			func(s *settings) *bool { return &s.autorotate }),
		property.Enum("tonemap", "auto makes SDR with BT.709 primaries of PQ and HLG; all does so of wide-gamut SDR too",
			[]property.Choice[transform.ToneMap]{{Name: "auto", Value: transform.MapHDR}, {Name: "none", Value: transform.MapNone}, {Name: "all", Value: transform.MapAll}},
			func(s *settings) *transform.ToneMap { return &s.ToneMap }),
		property.Text("background", "The colour behind transparency: a name such as white or black, or #rrggbb", property.Parses(parseColor),
			func(s *settings) *string { return &s.background }),
		property.Enum("dtype", "The type of the output's values; all but uint8 are RGB, BGR, RGBP or gray. Floats are (value - mean)/std, of a value from 0 to 1", dtypeChoices(),
			func(s *settings) *frame.DType { return &s.DType }),
		property.List("mean", "What floats have subtracted: one number, or one for each channel in the output's order; 0 if not set",
			property.Parses(parseChannels), func(s *settings) *string { return &s.mean }),
		property.List("std", "What floats are divided by: one number, or one for each channel in the output's order; 1 if not set",
			checkStd, func(s *settings) *string { return &s.std }),
	}, property.Backend(func(s *settings) *backend.Request { return &s.Request })...),
	Check: func(s settings) error { return s.parsed().Check() },
}

// formatChoices leave out GRAY16's byte order, which the next element chooses. Programs may know a choice by its number.
func formatChoices() []property.Choice[*frame.Format] {
	choices := []property.Choice[*frame.Format]{{Name: "auto"}}
	for _, format := range slices.Concat(convert.PlainFormats, []*frame.Format{frame.Gray16}, convert.FourByteFormats) {
		choices = append(choices, property.Choice[*frame.Format]{Name: strings.TrimSuffix(format.Name, "_LE"), Value: format})
	}
	return choices
}

func dtypeChoices() (choices []property.Choice[frame.DType]) {
	for _, dtype := range frame.DTypes {
		choices = append(choices, property.Choice[frame.DType]{Name: dtype.String(), Value: dtype})
	}
	return choices
}

// caps lists first the media type that the settings give. The defaults' caps are also the pad template, so they include tensors.
func (s settings) caps() (takes, gives string) {
	takes, formats, sides := media.RawCaps(frame.Formats...), s.parsed().Formats(), ""
	width, height := s.parsed().FixedSides()
	if width > 0 {
		sides += ",width=" + strconv.Itoa(width)
	}
	if height > 0 {
		sides += ",height=" + strconv.Itoa(height)
	}
	if s.GivesTensors() {
		return takes, media.TypedCaps(s.DType, formats...) + sides
	}
	return takes, media.RawCaps(formats...) + sides + ";" + media.TensorCaps
}

// parseCrop reads "x,y,w,h". Empty text gives the empty rectangle.
func parseCrop(text string) (image.Rectangle, error) {
	if text == "" {
		return image.Rectangle{}, nil
	}
	var n []int
	for item := range strings.SplitSeq(text, ",") {
		value, err := strconv.Atoi(strings.TrimSpace(item))
		if err != nil || value < 0 || value > frame.MaxStillSide {
			return image.Rectangle{}, fmt.Errorf("x,y,w,h must be whole numbers from 0 to %d, not %q", frame.MaxStillSide, item)
		}
		n = append(n, value)
	}
	switch {
	case len(n) != 4:
		return image.Rectangle{}, fmt.Errorf("%q is not the four numbers x,y,w,h", text)
	case n[2] == 0 || n[3] == 0:
		return image.Rectangle{}, fmt.Errorf("a rectangle of %dx%d is empty", n[2], n[3])
	}
	return image.Rect(n[0], n[1], n[0]+n[2], n[1]+n[3]), nil
}

// colorNames have the values that CSS gives them.
var colorNames = map[string]string{
	"white": "#ffffff", "black": "#000000", "gray": "#808080", "grey": "#808080", "red": "#ff0000", "green": "#008000",
	"blue": "#0000ff", "cyan": "#00ffff", "magenta": "#ff00ff", "yellow": "#ffff00",
}

// parseColor also takes the digits alone, since # starts a comment in YAML.
func parseColor(text string) (color.RGBA, error) {
	if items := strings.Split(text, ","); len(items) == 3 {
		var rgb [3]uint8
		for i, item := range items {
			level, err := strconv.ParseUint(strings.TrimSpace(item), 10, 8)
			if err != nil {
				return color.RGBA{}, fmt.Errorf("r,g,b must be whole numbers from 0 to 255, not %q", item)
			}
			rgb[i] = uint8(level)
		}
		return color.RGBA{R: rgb[0], G: rgb[1], B: rgb[2], A: 255}, nil
	}
	digits, named := colorNames[strings.ToLower(text)]
	if !named {
		digits = text
	}
	rgb, err := hex.DecodeString(strings.TrimPrefix(digits, "#"))
	if err != nil || len(rgb) != 3 {
		return color.RGBA{}, fmt.Errorf("%q is not #rrggbb (quoted, in YAML), r,g,b or one of %s", text, strings.Join(slices.Sorted(maps.Keys(colorNames)), ", "))
	}
	return color.RGBA{R: rgb[0], G: rgb[1], B: rgb[2], A: 255}, nil
}

// parseChannels reads one number for all channels, or one for each. Empty text gives none.
func parseChannels(text string) (values []float64, err error) {
	if text == "" {
		return nil, nil
	}
	for item := range strings.SplitSeq(text, ",") {
		value, err := strconv.ParseFloat(strings.TrimSpace(item), 64)
		if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
			return nil, fmt.Errorf("%q is not a finite number, such as 0.5", item)
		}
		values = append(values, value)
	}
	if len(values) != 1 && len(values) != 3 {
		return nil, fmt.Errorf("give one number, or one for each of three channels, not %d", len(values))
	}
	return values, nil
}

func checkStd(text string) error {
	values, err := parseChannels(text)
	if slices.Contains(values, 0) {
		return fmt.Errorf("values are divided by it, so %q cannot hold 0", text)
	}
	return err
}
