package colorconv

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/framepipe/framepipe/internal/convert"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/property"
)

func dtypeChoices() (choices []property.Choice[frame.DType]) {
	for _, dtype := range frame.DTypes {
		choices = append(choices, property.Choice[frame.DType]{Name: dtype.String(), Value: dtype})
	}
	return choices
}

// parseChannels reads one number for all channels, or one for each. No text gives none.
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

func perChannel(text string, unset float64) [3]float64 {
	values, _ := parseChannels(text)
	if len(values) == 3 {
		return [3]float64(values)
	} else if len(values) == 1 {
		unset = values[0]
	}
	return [3]float64{unset, unset, unset}
}

func (s settings) floats() convert.Values {
	return convert.Values{DType: s.dtype, Mean: perChannel(s.mean, 0), Std: perChannel(s.std, 1)}
}

func (s settings) newConverter(spec convert.Spec) *convert.Converter {
	if s.givesTensors() {
		return convert.NewTensor(spec, s.floats())
	}
	return convert.New(spec)
}

// tensorFormats are those that suit the type, the mean and the std.
func (s settings) tensorFormats() []*frame.Format {
	return slices.DeleteFunc(s.dtype.Formats(), func(f *frame.Format) bool {
		return f.Model == frame.ModelGray && strings.Contains(s.mean+s.std, ",")
	})
}

func (s settings) checkValues() error {
	switch {
	case !s.dtype.IsFloat() && s.mean+s.std != "":
		return fmt.Errorf("mean and std are for floats, but dtype is %s; set it to float16 or float32, or remove them", s.dtype)
	case s.dtype != frame.Uint8 && s.format != nil && s.format.Model == frame.ModelYUV:
		return fmt.Errorf("format %s is YUV, which cannot be %s; use RGB, BGR, RGBP, GRAY8 or GRAY16", s.format, s.dtype)
	case s.isGray() && strings.Contains(s.mean+s.std, ","):
		return fmt.Errorf("format %s has one channel, so mean and std take one number each, not three", formatName(s.format))
	}
	return s.floats().Check()
}
