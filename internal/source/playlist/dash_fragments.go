package playlist

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strings"
)

// fragment is a part of a representation. Its URL is still relative.
type fragment struct {
	Part
	// from and lasts are in seconds, as far as the manifest tells.
	from, lasts float64
	// guessed is set where the manifest gives the length of the whole, and not the number of its fragments.
	guessed bool
}

// fragments returns a function that gives the header and then each fragment. A template may stand for very many.
func (r Representation) fragments() (func() (fragment, bool), error) {
	var listed []fragment
	if r.Header != "" {
		listed = []fragment{{Part: Part{r.expand(r.Header, 0, 0), 0, -1}}}
	} else if h := r.HeaderPart; h != nil && (h.Source != "" || r.Listed != nil || r.Media != "") {
		listed = []fragment{{Part: PartOf(r.expand(h.Source, 0, 0), h.Range)}}
	}
	rest := func() (fragment, bool) { return fragment{}, false }
	switch {
	case r.Listed != nil:
		listed = r.appendListed(listed)
	case r.Media == "":
		listed = append(listed, fragment{Part: Part{"", 0, -1}})
	case r.Timeline == nil && (r.Duration <= 0 || r.Seconds <= 0):
		return nil, fmt.Errorf("%w, as it does not say how many fragments there are", errUnreadable)
	default:
		rest = r.numbered()
	}
	return func() (next fragment, found bool) {
		if len(listed) == 0 {
			return rest()
		}
		next, listed = listed[0], listed[1:]
		return next, true
	}, nil
}

// appendListed joins the ranges that follow each other in one file.
func (r Representation) appendListed(list []fragment) []fragment {
	each := r.Duration / max(1, r.Timescale)
	for i, listed := range r.Listed {
		next := fragment{Part: PartOf(r.expand(listed.Media, 0, 0), listed.MediaRange), from: float64(i) * each, lasts: each}
		if last := len(list) - 1; last >= 0 && list[last].URL == next.URL && list[last].End == next.Start {
			next.Start, list = list[last].Start, list[:last]
		}
		list = append(list, next)
	}
	return list
}

// numbered gives the fragments of a template.
func (r Representation) numbered() func() (fragment, bool) {
	scale, number, runs := max(1, r.Timescale), *cmp.Or(r.StartNumber, new(int64(1))), r.Timeline
	if runs == nil {
		runs = []run{{Time: &r.TimeOffset, Duration: int64(r.Duration), Repeats: -1}}
	}
	first := *cmp.Or(runs[0].Time, new(int64))
	time, given := first, int64(0)
	return func() (fragment, bool) {
		for ; len(runs) > 0; runs, given = runs[1:], 0 {
			current := runs[0]
			if given == 0 && current.Time != nil {
				time = *current.Time
			}
			next := fragment{from: float64(time-first) / scale, lasts: float64(current.Duration) / scale}
			goesOn := given <= current.Repeats
			if current.Repeats < 0 && len(runs) > 1 {
				goesOn = given == 0 || time < *cmp.Or(runs[1].Time, &time)
			} else if current.Repeats < 0 {
				// The stated length is often rounded down.
				goesOn, next.guessed = next.from < math.Ceil(r.Seconds)+next.lasts, true
			}
			if goesOn && current.Duration > 0 {
				next.Part = Part{r.expand(r.Media, number, time), 0, -1}
				number, time, given = number+1, time+current.Duration, given+1
				return next, true
			}
		}
		return fragment{}, false
	}
}

var identifier = regexp.MustCompile(`\$(RepresentationID|Number|Time|Bandwidth|)(%\d{0,3}d)?\$`)

func (r Representation) expand(template string, number, time int64) string {
	return identifier.ReplaceAllStringFunc(template, func(found string) string {
		switch parts := identifier.FindStringSubmatch(found); parts[1] {
		case "":
			return "$"
		case "RepresentationID":
			return r.id
		default:
			return fmt.Sprintf(cmp.Or(parts[2], "%d"), map[string]int64{"Number": number, "Time": time, "Bandwidth": r.bandwidth}[parts[1]])
		}
	})
}

func (r Representation) resolve(relative string) (_ string, err error) {
	location := r.manifest
	for _, step := range append(r.bases[:len(r.bases):len(r.bases)], relative) {
		if location, err = location.Parse(strings.TrimSpace(step)); err != nil {
			return "", fmt.Errorf("%w, as a URL in it is not", errUnreadable)
		}
	}
	return location.String(), nil
}
