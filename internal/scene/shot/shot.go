// Package shot finds the frames at which a video's shots begin.
//
// A cut is a frame that differs from the last by much more than its neighbours do, unless the earlier picture
// soon returns, as it does after a flash. A fade is a cut with black or white frames in between. A dissolve is a
// frame that is a blend of two unlike frames, one before it and one after. A gradual change begins its shot near
// its end, where the new picture is clear. The numbers were tuned on the tuning films of bench/shots.
package shot

import (
	"cmp"
	"slices"
	"time"

	"github.com/framepipe/framepipe/internal/frame"
)

const (
	// MaxDelay is the most frames by which a Detector's answers lag behind its input.
	MaxDelay = 16
	// DefaultThreshold is what a zero Threshold stands for.
	DefaultThreshold = 0.33

	// A frame is judged once this many more have come. The rest of the delay lets a dissolve be marked at an earlier frame.
	lookAhead = 8
	// What lasts no longer than this is a flash, and no shot.
	longestFlash = 210 * time.Millisecond
	// A dissolve is looked for over no more frames, and no more time, than these.
	longestSpan, longestDissolve = 96, 3 * time.Second
)

// spans are the distances, in frames, between the two ends of a dissolve that are tried.
var spans = [...]int{2, 4, 6, 8, 12, 16, 24, 32, 48, 64, longestSpan}

// Detector finds the shots of one video. The zero value is ready.
type Detector struct {
	// Threshold, from 0 to 1, is how unlike two shots must be. A lower one finds more shots.
	Threshold float64

	recent                  []entry // a ring of the latest frames
	added, judged, answered int     // counts of frames
	// start is the first frame of the current shot, and settled the first after the latest cut or transition.
	start, settled int
	transition     *transition // or nil
	// dissolves are the latest few, each from its first blend to the start of the new shot.
	dissolves [4]period
}

type period struct{ from, to time.Duration }

type entry struct {
	thumbnail
	at     time.Duration
	change float64 // the difference from the frame before
	begins bool
}

// A transition is a fade or a dissolve that is under way.
type transition struct {
	// from is what the picture is leaving: the old shot in a dissolve, and the blank frame in a fade.
	from thumbnail
	// before is the picture before a fade, which may yet return. It is nil once a new shot is certain.
	before *thumbnail
	// back is how many frames before its seeming end the new shot begins, since motion can prolong it.
	back int
	// since is when a dissolve began, and nil for a fade.
	since *time.Duration
}

// Add takes the next frame's small copy, in limited-range I420 in host memory, and does not keep it. For each further
// frame that is now decided, in order, it returns whether a new shot begins there. The first frame gives false.
func (d *Detector) Add(small *frame.Picture, at time.Duration) []bool {
	if d.recent == nil {
		d.recent = make([]entry, longestSpan+lookAhead+1)
	}
	e := d.frame(d.added)
	e.read(small)
	e.at, e.change, e.begins = at, 0, false
	if d.added > 0 && !e.blank() && !d.frame(d.added-1).blank() {
		e.change = difference(&d.frame(d.added-1).thumbnail, &e.thumbnail)
	}
	d.added++
	return d.advance(d.added-lookAhead, d.added-MaxDelay)
}

// Flush decides the frames that remain at the end of the video, and makes the detector ready for another.
func (d *Detector) Flush() []bool {
	rest := d.advance(d.added, d.added)
	*d = Detector{Threshold: d.Threshold, dissolves: d.dissolves}
	return rest
}

// InDissolve reports whether a recent time lies where a shot that has ended was blended with the next.
func (d *Detector) InDissolve(at time.Duration) bool {
	return slices.ContainsFunc(d.dissolves[:], func(p period) bool { return p.from < at && at < p.to })
}

func (d *Detector) frame(i int) *entry { return &d.recent[i%len(d.recent)] }

func (d *Detector) advance(judged, answered int) (begins []bool) {
	for ; d.judged < judged; d.judged++ {
		d.judge(d.judged)
	}
	for ; d.answered < answered; d.answered++ {
		begins = append(begins, d.frame(d.answered).begins)
	}
	return begins
}

func (d *Detector) judge(i int) {
	now := &d.frame(i).thumbnail
	switch {
	case d.fadedOut(i):
		if d.transition == nil {
			before := d.frame(max(i-1, 0)).thumbnail
			d.transition = &transition{before: &before}
		}
		d.transition.from, d.transition.back = *now, 0
		return
	case d.transition != nil:
	case d.isCut(i):
		d.frame(i).begins, d.start, d.settled = true, i, i
	default:
		d.transition = d.dissolveUpTo(i)
	}
	if t := d.transition; t != nil && !d.goesOn(i) {
		if t.before == nil || difference(t.before, now) > d.needed(i) {
			d.frame(i-t.back).begins, d.start = true, i-t.back
			if t.since != nil {
				copy(d.dissolves[1:], d.dissolves[:])
				d.dissolves[0] = period{*t.since, d.frame(d.start).at}
			}
		}
		d.transition, d.settled = nil, i
	}
}

// fadedOut reports whether a frame is blank, or is near a blank one and too faint to be compared.
func (d *Detector) fadedOut(i int) bool {
	for j := max(i-lookAhead, 0); j < min(i+lookAhead+1, d.added) && d.frame(i).faint(); j++ {
		if d.frame(j).blank() && d.withinFlash(min(i, j), max(i, j)) {
			return true
		}
	}
	return false
}

// goesOn reports whether the frames after one in a transition move still further from where it began.
func (d *Detector) goesOn(i int) bool {
	last := i
	for ; d.withinFlash(i, last+1); last++ {
		if d.fadedOut(last + 1) {
			return true
		} else if d.frame(last+1).change > d.needed(last+1) {
			break
		}
	}
	away := func(j int) float64 { return lumaChange(&d.transition.from, &d.frame(j).thumbnail) }
	return away(last) > 1.08*away(i) && away(min(i+2, last)) > away(i) // The very next frame may be a repeat.
}

// withinFlash reports whether two frames exist, and are so close that a flash could last from one to the other.
func (d *Detector) withinFlash(i, j int) bool {
	return i >= 0 && j < d.added && j-i <= lookAhead && (d.frame(j).at-d.frame(i).at).Abs() <= longestFlash
}

func (d *Detector) threshold() float64 { return cmp.Or(d.Threshold, DefaultThreshold) }

// needed is the difference that makes a cut at a frame. It rises with the motion around it, taken as the second
// largest change nearby: the largest may be another cut, and the rest may be repeated frames. The rise is
// limited, so that cuts are still found where a sampler has left one frame of each shot.
func (d *Detector) needed(i int) float64 {
	var largest, second float64
	for j := max(i-lookAhead, 0); j < min(i+lookAhead+1, d.added); j++ {
		if change := d.frame(j).change; j != i {
			largest, second = max(largest, change), max(second, min(largest, change))
		}
	}
	return d.threshold() + min(0.55*second, 0.3)
}

func (d *Detector) isCut(i int) bool {
	needed := d.needed(i)
	if d.frame(i).change <= needed || d.start > 0 && d.withinFlash(d.start, i) {
		return false
	}
	alike := func(a, b int) bool { return difference(&d.frame(a).thumbnail, &d.frame(b).thumbnail) <= needed }
	for j := 1; j <= lookAhead; j++ {
		flashBegins := d.withinFlash(i, i+j) && alike(i-1, i+j)
		flashEnds := i > j && d.withinFlash(i-j, i) && alike(i-j-1, i)
		if flashBegins || flashEnds {
			return false
		}
	}
	return true
}

// dissolveUpTo returns the dissolve that the frames up to this one show, or nil.
func (d *Detector) dissolveUpTo(i int) *transition {
	for _, span := range spans {
		if i-span < d.settled || (d.frame(i).at-d.frame(i-span).at).Abs() > longestDissolve {
			break
		}
		a, middle, b := &d.frame(i-span).thumbnail, &d.frame(i-span/2).thumbnail, &d.frame(i).thumbnail
		// Moving shots blend less exactly, so a change of colour, which motion seldom brings, allows more error.
		// Frames so far apart differ a little even within a shot, so they must differ by more than at a cut.
		if blendError(a, middle, b) < 0.4+min(colourChange(a, b)/50, 0.2) && edgeChange(a, b) > d.threshold()+0.11 {
			return &transition{from: *a, back: min(span/4, MaxDelay-lookAhead), since: new(d.frame(i - span).at)}
		}
	}
	return nil
}
