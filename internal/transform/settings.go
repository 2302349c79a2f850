package transform

import (
	"cmp"
	"errors"
	"fmt"
	"image"
	"image/color"
	"slices"
	"strings"

	"github.com/framepipe/framepipe/internal/convert"
	"github.com/framepipe/framepipe/internal/frame"
)

// Settings say what frames should become. The zero value gives upright 8-bit RGB of the
// input's size, with HDR tone-mapped and transparency shown on white.
type Settings struct {
	// Format is one of convert.OutputFormats or frame.Gray16. Nil leaves it to the consumer.
	Format *frame.Format
	// These combine as in convert.Size. Fit applies where they change the aspect ratio.
	Width, Height, ShortSide, LongSide int
	MaxPixels, MultipleOf              int
	NoUpscale                          bool
	Fit                                convert.Fit
	Filter                             convert.Filter
	// Crop is in pixels of the first upright frame, and scales with frames of other sizes.
	Crop image.Rectangle
	// Matrix, Range and Transfer override the input's tags unless they are zero.
	Matrix   frame.Matrix
	Range    frame.Range
	Transfer uint8
	ToneMap  ToneMap
	// Background shows through transparency. It must be opaque, or zero for white.
	Background color.RGBA
	// PadColor surrounds a picture that does not fill the output. Zero is black.
	PadColor color.RGBA
	// NoAutorotate leaves pictures as they are stored, and passes their orientation on.
	NoAutorotate bool
	// Mirror swaps left and right, after turning and before cropping.
	Mirror bool
	// OneShape scales and pads later frames to the size of the first output frame.
	OneShape bool
	DType    frame.DType
	// Mean and Std normalise floats. Each has one value, one for each channel, or none for 0 and 1.
	Mean, Std []float64
}

// ToneMap says which video becomes SDR with BT.709 primaries.
type ToneMap int

// MapHDR maps PQ and HLG, and MapAll also maps SDR with a wide gamut.
const (
	MapHDR ToneMap = iota
	MapNone
	MapAll
)

// Check refuses settings that do not go together.
func (s Settings) Check() error {
	switch {
	case min(s.Width, s.Height, s.ShortSide, s.LongSide, s.MaxPixels, s.MultipleOf, s.Crop.Min.X, s.Crop.Min.Y) < 0:
		return errors.New("sizes and the crop's corner cannot be negative")
	case s.Format != nil && s.Format != frame.Gray16 && !slices.Contains(convert.OutputFormats, s.Format):
		return fmt.Errorf("format %s can be read, but not written", s.Format)
	case len(s.Mean) == 2 || len(s.Std) == 2 || max(len(s.Mean), len(s.Std)) > 3:
		return errors.New("mean and std take one number each, or one for each of three channels")
	case !s.DType.IsFloat() && len(s.Mean)+len(s.Std) > 0:
		return fmt.Errorf("mean and std are for floats, but dtype is %s; set it to float16 or float32, or remove them", s.DType)
	case s.DType != frame.Uint8 && s.Format != nil && s.Format.Model == frame.ModelYUV:
		return fmt.Errorf("format %s is YUV, which cannot be %s; use RGB, BGR, RGBP, GRAY8 or GRAY16", s.Format, s.DType)
	case s.isGray() && s.needsThreeChannels():
		return fmt.Errorf("format %s has one channel, so mean and std take one number each, not three", strings.TrimSuffix(s.Format.Name, "_LE"))
	}
	return cmp.Or(s.checkSize(), s.values().Check())
}

func (s Settings) checkSize() error {
	switch step := max(1, s.MultipleOf); {
	case s.ShortSide > 0 && s.Width+s.Height > 0:
		return errors.New("short-side cannot be set together with width or height")
	case s.LongSide > 0 && s.Width+s.Height > 0:
		return errors.New("long-side cannot be set together with width or height")
	case s.LongSide > 0 && s.LongSide < s.ShortSide:
		return fmt.Errorf("long-side is %d, which is less than short-side's %d", s.LongSide, s.ShortSide)
	case s.MaxPixels > 0 && s.Width > 0 && s.Height > 0:
		return errors.New("max-pixels cannot be set together with both width and height, which fix the size")
	case s.Width%step != 0 || s.Height%step != 0:
		return fmt.Errorf("multiple-of is %d, so width and height must be multiples of that", step)
	case s.MaxPixels > 0 && s.MaxPixels < step*step:
		return fmt.Errorf("max-pixels is %d, but the smallest size that multiple-of allows is %dx%d", s.MaxPixels, step, step)
	}
	return nil
}

// FixedSides returns the width and the height that the output has whatever the input is, or zero for one that varies.
func (s Settings) FixedSides() (width, height int) {
	if (s.Width == 0 || s.Height == 0) && (s.MaxPixels > 0 || s.NoUpscale) {
		return 0, 0
	}
	return s.Width, s.Height
}

func (s Settings) isGray() bool { return s.Format != nil && s.Format.Model == frame.ModelGray }

func (s Settings) needsThreeChannels() bool { return len(s.Mean) > 1 || len(s.Std) > 1 }

// isGray16 reports whether Format or DType asks for 16-bit gray. Either is enough.
func (s Settings) isGray16() bool {
	return s.isGray() && (s.DType == frame.Uint16 || s.DType == frame.Uint8 && s.Format == frame.Gray16)
}

// GivesTensors reports whether the output is a frame.Tensor of DType, which no pixel format describes.
func (s Settings) GivesTensors() bool { return s.DType != frame.Uint8 && !s.isGray16() }

// Formats lists the output formats that the settings allow, most preferred first.
func (s Settings) Formats() []*frame.Format {
	switch {
	case s.isGray16():
		return []*frame.Format{frame.Gray16, frame.Gray16BE}
	case s.isGray():
		return []*frame.Format{frame.Gray8}
	case s.Format != nil:
		return []*frame.Format{s.Format}
	case s.GivesTensors():
		return slices.DeleteFunc(s.DType.Formats(), func(f *frame.Format) bool { return f.Model == frame.ModelGray && s.needsThreeChannels() })
	default:
		return append(slices.Clone(convert.OutputFormats), frame.Gray16, frame.Gray16BE)
	}
}

// preferredFormats are offered to the consumer first. It sees the other Formats only if it takes none of these.
// So pngenc, which lists RGBA first, writes no alpha that says nothing.
func (s Settings) preferredFormats(in frame.Video) []*frame.Format {
	switch {
	case s.Format == nil && s.DType == frame.Uint8:
		return convert.PlainFormats
	case s.Format == nil && s.DType == frame.Uint16 && in.IsGray():
		return []*frame.Format{frame.Gray16}
	default:
		return s.Formats()
	}
}

func (s Settings) values() convert.Values {
	return convert.Values{DType: s.DType, Mean: perChannel(s.Mean, 0), Std: perChannel(s.Std, 1)}
}

func perChannel(values []float64, unset float64) [3]float64 {
	if len(values) == 0 {
		values = []float64{unset}
	}
	return [3]float64(slices.Repeat(values, 3))
}
