package web

import (
	"cmp"
	"slices"
	"time"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/report"
)

const (
	// gapsNeeded allows for a first gap that is cut short, as when the rate has just been changed.
	gapsNeeded, gapsKept = 2, 5
	// firstPatience is how long an input may be silent before its rate is known.
	firstPatience = 5 * time.Minute
)

type inputID struct {
	pipeline string
	input    frame.Input
}

// rhythm is how often a live input has lately had a new frame at a sample. It is measured, because
// neither the config nor the caps tell the rate of key frames, of clips, or behind a stock stage that drops frames.
type rhythm struct {
	gaps []time.Duration
	// last is when the latest frame came, in the connection with that number. It is zero after an outage.
	last     time.Time
	connects int64
}

// latest is the time of an input's picture, or of its last frame if it has nothing to show.
func latest(in report.LiveInput) time.Time { return cmp.Or(in.LastPicture, in.LastFrame) }

// after returns the rhythm with a sample added. An outage is no gap.
func (r rhythm) after(in report.LiveInput) rhythm {
	if in.State != report.Running {
		return rhythm{gaps: r.gaps}
	}
	if !r.last.IsZero() && in.Connects == r.connects && latest(in).After(r.last) {
		r.gaps = append(r.gaps[max(0, len(r.gaps)-gapsKept+1):], latest(in).Sub(r.last))
	}
	return rhythm{r.gaps, latest(in), in.Connects}
}

// isStale reports whether an input is not running, or has missed two frames in a row.
func (r rhythm) isStale(in report.LiveInput, now time.Time) bool {
	patience := firstPatience
	if len(r.gaps) >= gapsNeeded {
		patience = 2*slices.Max(r.gaps) + sampleInterval
	}
	return in.State != report.Running || now.Sub(latest(in)) > patience
}
