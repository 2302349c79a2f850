package frameselect

import (
	"fmt"
	"image"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/property"
	"github.com/framepipe/framepipe/internal/scene/criteria"
	"github.com/framepipe/framepipe/internal/scene/shot"
)

// settings keep their text as it was written, since a property must read back as it was set.
type settings struct {
	backend.Request
	sharpest, motion                          bool
	drop, per, before, after, mask, maxMemory string
	thresholds                                struct{ duplicate, black, blur, motion, shot string }
}

// parsed returns the complete settings. The properties have already checked their text.
func (s settings) parsed() criteria.Settings {
	c, _ := parseDrop(s.drop)
	c.PerShot, c.Sharpest, c.Motion = s.per == perShot, s.sharpest, s.motion
	c.Period, _ = parsePeriod(s.per)
	c.Before, _ = parseTime(s.before)
	c.After, _ = parseTime(s.after)
	c.Mask, _ = parseMask(s.mask)
	c.DuplicateThreshold, _ = parseShare(s.thresholds.duplicate)
	c.BlackThreshold, _ = parseShare(s.thresholds.black)
	c.BlurThreshold, _ = parseShare(s.thresholds.blur)
	c.MotionThreshold, _ = parseShare(s.thresholds.motion)
	c.ShotThreshold, _ = parseShare(s.thresholds.shot)
	c.MaxBytes, _ = parseMemory(s.maxMemory)
	return c
}

func defaults() settings {
	s := settings{before: "0", after: "0", maxMemory: "1GB"}
	t := &s.thresholds
	t.duplicate, t.black, t.blur, t.motion, t.shot = "0.003", "0.08", "0.75", "0.002", fmt.Sprint(shot.DefaultThreshold)
	return s
}

var table = property.Table[settings]{
	Defaults: defaults(),
	Properties: append([]property.Property[settings]{
		property.List("drop", "Which frames to leave out: any of duplicates, black and blurred", property.Parses(parseDrop),
			func(s *settings) *string { return &s.drop }),
		property.Text("per", "Keep one frame of each shot, or of each period such as 0.5s", property.Parses(parsePeriod),
			func(s *settings) *string { return &s.per }),
		property.Enum("pick", "Which frame per keeps", []property.Choice[bool]{{Name: "first"}, {Name: "sharpest", Value: true}},
			func(s *settings) *bool { return &s.sharpest }),
		property.Bool("motion", "Keep only the frames in which something moves", func(s *settings) *bool { return &s.motion }),
		property.Text("before", "Also keep this long before motion, such as 2s", property.Parses(parseTime), func(s *settings) *string { return &s.before }),
		property.Text("after", "Also keep this long after motion", property.Parses(parseTime), func(s *settings) *string { return &s.after }),
		property.List("mask", "Where changes do not count, as x,y,w,h in pixels of the upright source; four more numbers for each further box",
			property.Parses(parseMask), func(s *settings) *string { return &s.mask }),
		threshold("duplicate", "A duplicate differs from the last frame kept in less than this share of the picture", func(s *settings) *string { return &s.thresholds.duplicate }),
		threshold("black", "99% of a black frame is below this brightness", func(s *settings) *string { return &s.thresholds.black }),
		threshold("blur", "A blurred frame has less than this share of its neighbours' sharpness", func(s *settings) *string { return &s.thresholds.blur }),
		threshold("motion", "Motion changes at least this share of the picture", func(s *settings) *string { return &s.thresholds.motion }),
		threshold("shot", "How unlike two shots must be; a lower one finds more", func(s *settings) *string { return &s.thresholds.shot }),
		property.Text("max-memory", "The most that the frames which wait for a decision may take", property.Parses(parseMemory),
			func(s *settings) *string { return &s.maxMemory }),
	}, property.Backend(func(s *settings) *backend.Request { return &s.Request })...),
	Check: func(s settings) error { return s.parsed().Check() },
}

func threshold(of, help string, field func(*settings) *string) property.Property[settings] {
	return property.Text(of+"-threshold", help, property.Parses(parseShare), field)
}

// items splits a list. Python and a config write an empty one as [].
func items(list string) (all []string) {
	if list = strings.TrimSpace(list); list != "" && list != "[]" {
		for item := range strings.SplitSeq(list, ",") {
			all = append(all, strings.TrimSpace(item))
		}
	}
	return all
}

func parseDrop(text string) (c criteria.Settings, _ error) {
	rules := map[string]*bool{"duplicates": &c.DropDuplicates, "black": &c.DropBlack, "blurred": &c.DropBlurred}
	for _, item := range items(text) {
		if rules[item] == nil {
			return c, fmt.Errorf("%q is not one of duplicates, black and blurred", item)
		}
		*rules[item] = true
	}
	return c, nil
}

const perShot = "shot"

// parsePeriod gives zero for shots, and for no text.
func parsePeriod(text string) (time.Duration, error) {
	if text == "" || text == perShot {
		return 0, nil
	}
	period, err := parseTime(text)
	if err != nil || period < frame.TimeTolerance {
		return 0, fmt.Errorf("%q is neither shot nor a time of 1ms or more, such as 0.5s or 2m", text)
	}
	return period, nil
}

// longestTime leaves room to add times up.
const longestTime = 365 * 24 * time.Hour

func parseTime(text string) (time.Duration, error) {
	span, err := output.ParseAge(text)
	if err != nil || span > longestTime {
		return 0, fmt.Errorf("%q is not a time of up to a year; write seconds, or a number with ms, s, m or h, such as 2s", text)
	}
	return span, nil
}

func parseShare(text string) (float64, error) {
	if share, err := strconv.ParseFloat(text, 64); err == nil && share > 0 && share <= 1 {
		return share, nil
	}
	return 0, fmt.Errorf("%q is not a number above 0 and up to 1", text)
}

func parseMemory(text string) (int64, error) {
	size, err := output.ParseSize(text)
	if err != nil || size < 1e6 {
		return 0, fmt.Errorf("%q is not a size of 1MB or more, such as 500MB or 2GB", text)
	}
	return size, nil
}

func parseMask(text string) (boxes []image.Rectangle, _ error) {
	var numbers []int
	for _, item := range items(text) {
		number, err := strconv.Atoi(item)
		if err != nil || number < 0 || number > frame.MaxStillSide {
			return nil, fmt.Errorf("x,y,w,h must be whole numbers from 0 to %d, not %q", frame.MaxStillSide, item)
		}
		numbers = append(numbers, number)
	}
	for n := range slices.Chunk(numbers, 4) {
		if len(n) < 4 {
			return nil, fmt.Errorf("%q is not the four numbers x,y,w,h for each box", text)
		} else if n[2] == 0 || n[3] == 0 {
			return nil, fmt.Errorf("a box of %dx%d is empty", n[2], n[3])
		}
		boxes = append(boxes, image.Rect(n[0], n[1], n[0]+n[2], n[1]+n[3]))
	}
	return boxes, nil
}
