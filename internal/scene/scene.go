// Package scene measures what frames show, and chooses among them.
//
// All is measured on a small copy, which package convert makes where the frame is. Both back ends give the
// same copy, so they choose the same frames, and only the copy leaves a GPU.
//
// A frame passes these steps in turn, and may wait at each: the shot detector, the rules for black and blurred frames,
// motion, the pick of a shot or period, and the rule for duplicates.
package scene

import (
	"cmp"
	"slices"
	"time"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/scene/criteria"
	"github.com/framepipe/framepipe/internal/scene/shot"
)

// Cause is why a frame was dropped, in words that can follow a count.
type Cause string

// The causes. A Discarded frame was never judged.
const (
	Black     Cause = "black"
	Blurred   Cause = "blurred"
	Still     Cause = "without motion"
	NotPicked Cause = "not picked"
	Duplicate Cause = "duplicate"
	Discarded Cause = "discarded"
)

// Host gets each item back exactly once, through Keep or Drop. Those that are kept come in order.
type Host[T any] struct {
	Keep func(T, frame.Measures)
	Drop func(T, Cause)
	Warn func(string)
	// NextShot, if set, numbers each shot. Otherwise they count from 0.
	NextShot func() int64
}

// Frame is a picture to be judged.
type Frame struct {
	Picture *frame.Picture
	Video   frame.Video
	// Mapping places the mask. If it is zero, the mask is in the picture's own pixels.
	Mapping frame.Mapping
	Time    time.Duration
}

// Selector chooses among the frames of one input. An item of type T stands for each. It is not safe for concurrent use.
type Selector[T any] struct {
	settings criteria.Settings
	host     Host[T]
	shrinker shrinker
	detector shot.Detector
	mask     *mask
	// heldBytes is the size of all the frames that wait, and warned is set once that has reached its bound.
	heldBytes int64
	warned    bool
	// shots counts the shots so far.
	shots int64

	run[T]
}

// run is what a Selector knows of the frames since it last had none.
type run[T any] struct {
	// previous is the last frame that came, and reference the one that motion is judged against.
	previous, reference *waiting[T]

	// undecided wait for the shot detector. It still owes an answer for so many overdue frames, which had to go on without one.
	undecided []*waiting[T]
	overdue   int
	// inShot is set unless the next frame begins a shot, and shot is the number of the latest.
	inShot bool
	shot   int64

	// ahead wait for their later neighbours, and behind are the earlier ones of the first of them.
	ahead, behind []*waiting[T]
	// early wait for motion to follow. moved is the last frame that had any.
	early []*waiting[T]
	moved *waiting[T]
	// picked is the pick so far of the latest shot or period. Only the sharpest has to wait.
	picked       *waiting[T]
	earlierPicks []*waiting[T]
	// kept is the last frame that was kept.
	kept *waiting[T]
}

// waiting is a frame on its way through the steps. Its look outlasts its item.
type waiting[T any] struct {
	look
	item   T
	bytes  int64
	time   time.Duration
	change float64
	shot   int64
	moving bool
}

// lookBytes is more than a look takes, so that tiny frames are bounded too.
const lookBytes = 32 << 10

// NewSelector returns a selector for settings that have passed Check. It must be closed.
func NewSelector[T any](settings criteria.Settings, stage *backend.Stage, host Host[T]) *Selector[T] {
	return &Selector[T]{settings: settings, host: host, shrinker: shrinker{stage: stage}, detector: shot.Detector{Threshold: settings.ShotThreshold}}
}

// Add borrows the next frame's picture, and takes its item even if it fails. It may give back this item and earlier ones.
func (s *Selector[T]) Add(f Frame, item T) error {
	small, err := s.shrinker.shrink(f.Picture, f.Video)
	if err == nil {
		defer small.Release()
		err = s.placeMask(f, small.Shape)
	}
	if err != nil {
		s.host.Drop(item, Discarded)
		return err
	}
	w := &waiting[T]{look: measure(small, *s.mask), item: item, bytes: int64(f.Picture.Layout(1, 1).Size) + lookBytes, time: f.Time}
	if s.previous != nil {
		w.change = w.grid.change(s.previous.grid)
	}
	if s.settings.Motion {
		s.detectMotion(w)
	}
	s.previous, s.undecided, s.heldBytes = w, append(s.undecided, w), s.heldBytes+w.bytes
	s.numberShots(s.detector.Add(small, f.Time))
	s.keepWithinBound()
	return nil
}

func (s *Selector[T]) placeMask(f Frame, small frame.Shape) error {
	if s.mask != nil {
		return nil
	}
	toSmall := cmp.Or(f.Mapping, frame.MappingOf(f.Video)).Then(s.shrinker.plan.Affine())
	m, err := newMask(s.settings.Mask, toSmall, small)
	if err == nil {
		s.mask = &m
	}
	return err
}

// numberShots takes the detector's answers.
func (s *Selector[T]) numberShots(begins []bool) {
	for _, begin := range begins {
		s.inShot = s.inShot && !begin
		if s.overdue > 0 {
			s.overdue--
		} else {
			s.numberNext()
		}
	}
}

func (s *Selector[T]) numberNext() {
	if !s.inShot {
		s.endShot()
		s.inShot, s.shot = true, s.shots
		s.shots++
		if s.host.NextShot != nil {
			s.shot = s.host.NextShot()
		}
	}
	w := takeFirst(&s.undecided)
	w.shot, s.ahead = s.shot, append(s.ahead, w)
	if len(s.ahead) > s.lookahead() {
		s.judgeNext()
	}
}

// endShot decides all that waits for further frames of the shot.
func (s *Selector[T]) endShot() {
	for len(s.ahead) > 0 {
		s.judgeNext()
	}
	s.behind = nil
	// Motion in the next shot may yet bring in a sharper frame of this one.
	if s.settings.PerShot && len(s.early) == 0 {
		s.endPick()
	}
}

// keepWithinBound gives up what matters least first: the time before motion, earlier picks, the later neighbours, and then the exact start of a shot.
func (s *Selector[T]) keepWithinBound() {
	for s.heldBytes > s.settings.MaxBytes {
		var loss string
		switch {
		case len(s.early) > 0:
			s.drop(takeFirst(&s.early), Still)
			loss = "less than the time in before is kept"
		case len(s.earlierPicks) > 0:
			s.drop(takeFirst(&s.earlierPicks), NotPicked)
			loss = "a frame of a dissolve may be picked"
		case len(s.ahead) > 0:
			s.judgeNext()
			loss = "blur is judged against fewer frames"
		case len(s.undecided) > 0:
			s.overdue++
			s.numberNext()
			loss = "shots may begin some frames late"
		default:
			return
		}
		if !s.warned {
			s.warned = true
			s.host.Warn("the frames that wait have reached max-memory, so " + loss + "; raise it, or make the frames smaller with colorconv first")
		}
	}
}

// Drain decides every frame that waits, as at the end of the input. A further frame begins a new shot.
func (s *Selector[T]) Drain() {
	s.numberShots(s.detector.Flush())
	s.endShot()
	for len(s.early) > 0 {
		s.drop(takeFirst(&s.early), Still)
	}
	s.endPick()
	s.run = run[T]{}
}

// Discard drops every frame that waits, as at a seek. A further frame begins a new shot.
func (s *Selector[T]) Discard() {
	s.detector.Flush()
	held := slices.Concat(s.undecided, s.ahead, s.early, s.earlierPicks)
	if s.settings.Sharpest && s.picked != nil {
		held = append(held, s.picked)
	}
	for _, w := range held {
		s.drop(w, Discarded)
	}
	s.run = run[T]{}
}

// Close discards the frames that wait, and frees what the selector holds on a GPU.
func (s *Selector[T]) Close() {
	s.Discard()
	s.shrinker.plan.Close()
}

// Holds reports whether any frame waits.
func (s *Selector[T]) Holds() bool { return s.heldBytes > 0 }

// Delay is the longest that a frame waits, if frames are so far apart. The sharpest frame of a shot also waits for the shot's end, which has no bound.
func (s *Selector[T]) Delay(between time.Duration) time.Duration {
	delay := time.Duration(shot.MaxDelay+s.lookahead())*between + s.settings.Before
	if s.settings.Sharpest {
		delay += s.settings.Period + between
	}
	return delay
}

func (s *Selector[T]) drop(w *waiting[T], cause Cause) { s.host.Drop(s.release(w), cause) }

func (s *Selector[T]) release(w *waiting[T]) (item T) {
	s.heldBytes -= w.bytes
	item, w.item = w.item, item
	return item
}

func takeFirst[T any](queue *[]*T) *T {
	first := (*queue)[0]
	(*queue)[0], *queue = nil, (*queue)[1:]
	return first
}
