package main

import (
	"math"
	"math/rand/v2"
)

// A view is a part of the footage. Its centre and size are fractions of the whole.
type view struct{ x, y, size float64 }

// A shot is a clip as a moving camera sees it. Times are in seconds from the start of the film.
type shot struct {
	clip clip
	// The shot comes in from start to whole, which are the same for a cut.
	kind         string
	start, whole float64
	offset       float64 // into the clip
	view         func(at float64) view
	light        func(at float64) (gain, lift float64)
}

type director struct{ *rand.Rand }

func (d director) between(low, high float64) float64 { return low + (high-low)*d.Float64() }

// script plans a film of at least the given length.
func (d director) script(clips []clip, length float64) []shot {
	var shots []shot
	var last view
	for at, chosen := 0.0, 0; at < length; {
		s := shot{kind: "cut", start: at, whole: at, offset: d.between(0, 10)}
		switch p := d.Float64(); {
		case at == 0:
		case p < 0.15:
			s.kind = "same scene"
		case p < 0.37:
			s.kind, s.whole = "dissolve", at+[]float64{0.25, 0.5, 0.75, 1, 1.5, 2}[d.IntN(6)]
		case p < 0.5:
			s.kind, s.whole = "fade", at+d.between(0.5, 2)
		}
		at = s.whole + d.between(0.8, 2.6)
		if d.Float64() < 0.12 {
			at = s.whole + d.between(0.25, 0.5)
		}
		s.view, s.light = d.camera(s.whole, at), d.lighting(s.whole, at)
		if s.kind == "same scene" {
			for !differs(last, s.view(s.start)) {
				s.view = d.camera(s.whole, at)
			}
		} else {
			chosen = (chosen + 1 + d.IntN(len(clips)-1)) % len(clips)
		}
		s.clip, last = clips[chosen], s.view(at)
		shots = append(shots, s)
	}
	return shots
}

// differs reports whether a viewer would see a cut between two views of one scene.
func differs(a, b view) bool {
	large, small := max(a.size, b.size), min(a.size, b.size)
	return large > 1.4*small || math.Hypot(a.x-b.x, a.y-b.y) > 0.35*large
}

func (d director) view(size float64) view {
	return view{d.between(size/2, 1-size/2), d.between(size/2, 1-size/2), size}
}

// move eases from one view to another.
func move(from, to view, start, length float64) func(float64) view {
	return func(at float64) view {
		p := (1 - math.Cos(math.Pi*min(max((at-start)/length, 0), 1))) / 2
		return view{from.x + p*(to.x-from.x), from.y + p*(to.y-from.y), from.size + p*(to.size-from.size)}
	}
}

func (d director) camera(start, end float64) func(float64) view {
	switch p := d.Float64(); {
	case p < 0.15: // A pan across more than the view's width, at up to 16% of it in a 25th of a second.
		x := []float64{0.22, 0.78}[d.IntN(2)]
		return move(view{x, d.between(0.3, 0.7), 0.44}, view{1 - x, d.between(0.3, 0.7), 0.44}, d.between(start, (start+end)/2), d.between(0.5, 1.2))
	case p < 0.27: // A zoom in or out.
		views, i := []view{d.view(1), d.view(0.45)}, d.IntN(2)
		return move(views[i], views[1-i], d.between(start, (start+end)/2), d.between(0.4, 1.2))
	case p < 0.39: // Shake.
		phase, reach := d.between(0, 100), d.between(0.008, 0.025)
		return func(at float64) view {
			at += phase
			return view{0.5 + reach*(math.Sin(23*at)+math.Sin(41*at)), 0.5 + reach*(math.Sin(29*at)+math.Sin(47*at)), 0.75}
		}
	case p < 0.55: // A slow drift.
		return move(d.view(0.7), d.view(0.7), start-1, end-start+3)
	}
	fixed := d.view(min(d.between(0.5, 1.2), 1))
	return func(float64) view { return fixed }
}

func (d director) lighting(start, end float64) func(float64) (gain, lift float64) {
	when, length, strength := d.between(start+0.2, end-0.3), d.between(0.04, 0.13), d.between(0.3, 1)
	p := d.Float64()
	return func(at float64) (gain, lift float64) {
		switch {
		case p < 0.2 && end-start > 0.6 && at >= when && at < when+length: // A flash, of which the strongest are all white.
			glare := strength * (1 - (at-when)/length/2)
			return 1 + 2*glare, 220 * glare * glare
		case p > 0.9: // A dark scene.
			return 0.3, 0
		case p > 0.82: // The light drops by half.
			return 1 - min(max(at-when, 0), 0.5), 0
		}
		return 1, 0
	}
}
