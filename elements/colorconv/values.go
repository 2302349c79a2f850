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

	"github.com/framepipe/framepipe/internal/frame"
)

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

// parseBackground also takes the digits alone, since # starts a comment in YAML.
func parseBackground(text string) (color.RGBA, error) {
	digits, named := colorNames[strings.ToLower(text)]
	if !named {
		digits = text
	}
	rgb, err := hex.DecodeString(strings.TrimPrefix(digits, "#"))
	if err != nil || len(rgb) != 3 {
		return color.RGBA{}, fmt.Errorf("%q is not #rrggbb (quoted, in YAML) or one of %s", text, strings.Join(slices.Sorted(maps.Keys(colorNames)), ", "))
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
