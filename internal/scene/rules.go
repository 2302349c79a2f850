package scene

import (
	"slices"
	"time"

	"github.com/framepipe/framepipe/internal/frame"
)

// neighbours is how many frames on either side a frame's sharpness is compared with.
const neighbours = 12

func (s *Selector[T]) lookahead() int {
	if s.settings.DropBlurred {
		return neighbours
	}
	return 0
}

// judgeNext passes the oldest frame that has its shot through the remaining steps.
func (s *Selector[T]) judgeNext() {
	w := takeFirst(&s.ahead)
	// A frame that is itself dropped still shows that there was motion.
	inMotion := !s.settings.Motion || s.followMotion(w)
	switch {
	case s.settings.DropBlack && w.highlights < s.settings.BlackThreshold:
		s.drop(w, Black)
	case s.settings.DropBlurred && s.isBlurred(w):
		s.drop(w, Blurred)
	case inMotion:
		s.pick(w)
	case s.settings.Before > 0:
		s.early = append(s.early, w)
	default:
		s.drop(w, Still)
	}
	if s.behind = append(s.behind, w); len(s.behind) > s.lookahead() {
		takeFirst(&s.behind)
	}
	// The pick need not wait for a frame to reach it, which may be hours later.
	next := w
	if len(s.early) > 0 {
		next = s.early[0]
	}
	s.endPickBefore(next)
}

// isBlurred compares a frame with the sharper of its neighbours in the shot. Dimming lowers sharpness too, and a flash
// the ratio of sharpness to contrast. Only blur lowers both.
func (s *Selector[T]) isBlurred(w *waiting[T]) bool {
	isLow := func(measure func(look) float64) bool {
		var around []float64
		for _, other := range slices.Concat(s.behind, s.ahead) {
			around = append(around, measure(other.look))
		}
		slices.Sort(around)
		return around != nil && measure(w.look) < s.settings.BlurThreshold*around[len(around)*3/4]
	}
	const leastContrast = 0.002
	return isLow(func(l look) float64 { return l.sharpness }) && isLow(func(l look) float64 { return l.sharpness / max(l.contrast, leastContrast) })
}

// motionSpan is the oldest that the reference for motion gets. Over that time slow motion adds up, and a slow change of light does not.
const motionSpan = time.Second

func (s *Selector[T]) detectMotion(w *waiting[T]) {
	if s.reference != nil {
		change := w.change
		if s.reference != s.previous {
			change = w.grid.change(s.reference.grid)
		}
		w.moving = change >= s.settings.MotionThreshold
	}
	if s.reference == nil || w.moving || (w.time-s.reference.time).Abs() >= motionSpan {
		s.reference = w
	}
}

// followMotion reports whether a frame has motion, or comes soon after some. It settles the frames that wait for motion.
func (s *Selector[T]) followMotion(w *waiting[T]) bool {
	for len(s.early) > 0 && !within(s.early[0].time, w.time, s.settings.Before) {
		s.drop(takeFirst(&s.early), Still)
	}
	if w.moving {
		s.moved = w
	}
	inMotion := w.moving || s.moved != nil && s.settings.After > 0 && within(s.moved.time, w.time, s.settings.After)
	for inMotion && len(s.early) > 0 {
		s.pick(takeFirst(&s.early))
	}
	return inMotion
}

// within reports whether the second time follows the first by no more than a span. Overlapping clips go back in time.
func within(first, second, span time.Duration) bool {
	return second >= first && second-first <= span+frame.TimeTolerance
}

func (s *Selector[T]) pick(w *waiting[T]) {
	s.endPickBefore(w)
	switch {
	case !s.settings.PerShot && s.settings.Period == 0:
		s.keep(w)
	case s.picked == nil:
		if s.picked = w; !s.settings.Sharpest {
			s.keep(w)
		}
	case s.settings.Sharpest && w.sharpness > s.picked.sharpness:
		s.replacePick(w)
	default:
		s.drop(w, NotPicked)
	}
}

// replacePick keeps a few earlier picks of a shot, since the sharper frames may turn out to be blended with the next shot.
func (s *Selector[T]) replacePick(w *waiting[T]) {
	const step, longestDissolve = 500 * time.Millisecond, 5 * time.Second
	if s.settings.PerShot && w.time/step > s.picked.time/step {
		s.earlierPicks = append(s.earlierPicks, s.picked)
	} else {
		s.drop(s.picked, NotPicked)
	}
	s.picked = w
	for len(s.earlierPicks) > 1 && !within(s.earlierPicks[1].time, w.time, longestDissolve) {
		s.drop(takeFirst(&s.earlierPicks), NotPicked)
	}
}

// endPickBefore ends the pick if a frame is of another shot or period.
func (s *Selector[T]) endPickBefore(w *waiting[T]) {
	groupOf := func(w *waiting[T]) int64 {
		if s.settings.PerShot {
			return w.shot
		}
		return int64((w.time + frame.TimeTolerance) / s.settings.Period)
	}
	if s.picked != nil && groupOf(w) != groupOf(s.picked) {
		s.endPick()
	}
}

func (s *Selector[T]) endPick() {
	for _, earlier := range slices.Backward(s.earlierPicks) {
		if s.detector.InDissolve(s.picked.time) {
			earlier, s.picked = s.picked, earlier
		}
		s.drop(earlier, NotPicked)
	}
	s.earlierPicks = nil
	if s.picked != nil && s.settings.Sharpest {
		s.keep(s.picked)
	}
	s.picked = nil
}

func (s *Selector[T]) keep(w *waiting[T]) {
	if s.settings.DropDuplicates && s.kept != nil && w.grid.change(s.kept.grid) < s.settings.DuplicateThreshold {
		s.drop(w, Duplicate)
		return
	}
	s.kept = w
	s.host.Keep(s.release(w), frame.Measures{Brightness: rounded(w.brightness), Sharpness: rounded(w.sharpness), Change: rounded(w.change), Shot: w.shot})
}
