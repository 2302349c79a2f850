// Package criteria says which frames package scene is to keep. It stands alone, so that code
// which only passes the settings on does not depend on the measuring.
package criteria

import (
	"errors"
	"image"
	"time"
)

// Settings are frameselect's properties as typed values. With no rule set, every frame is kept.
type Settings struct {
	DropDuplicates, DropBlack, DropBlurred bool
	// PerShot or a Period keeps one frame of each: the first, or else the Sharpest.
	PerShot  bool
	Period   time.Duration
	Sharpest bool
	// Motion keeps the frames in which something moves, and those from Before to After them.
	Motion        bool
	Before, After time.Duration
	// Mask has the parts of the upright source in which a change does not count.
	Mask []image.Rectangle

	// DuplicateThreshold and MotionThreshold are the share of the picture that must change.
	DuplicateThreshold, MotionThreshold float64
	// BlackThreshold is the brightness that nearly all of a black frame is below.
	BlackThreshold float64
	// BlurThreshold is the share of its neighbours' sharpness that a blurred frame is below.
	BlurThreshold float64
	// ShotThreshold is that of a shot.Detector.
	ShotThreshold float64
	// MaxBytes bounds the frames that wait for a decision.
	MaxBytes int64
}

// Check refuses settings that do not go together.
func (s Settings) Check() error {
	switch {
	case s.Sharpest && !s.PerShot && s.Period == 0:
		return errors.New("pick chooses within each shot or period, so set per too, as in per: shot or per: 1s")
	case !s.Motion && s.Before+s.After > 0:
		return errors.New("before and after are times around motion, so set motion to true too")
	}
	return nil
}
