package config

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"

	"github.com/framepipe/framepipe/internal/address"
)

// problems gathers a config's mistakes, as lines that are fit to be shown.
type problems struct {
	found []problem
	// reports also counts repeats of one problem, which aliases cause.
	reports int
	// stopped is set once there is no point in looking further.
	stopped bool
}

type problem struct {
	line int
	text string
}

const maxProblems, maxProblemLength = 50, 1000

func (l *loader) report(place string, err error) {
	if l.stopped {
		return
	}
	line := math.MaxInt // the command line's come last
	if inFile, ok := strings.CutPrefix(place, l.path+":"); ok {
		_, _ = fmt.Sscanf(inFile, "%d", &line)
	}
	for text := range strings.SplitSeq(err.Error(), "\n") {
		p := problem{line, printable(place + ": " + shorten(address.RedactText(text), maxProblemLength))}
		if !slices.Contains(l.found, p) {
			l.found = append(l.found, p)
		}
	}
	l.reports++
	l.stopped = len(l.found) > maxProblems || l.reports > maxStages
}

func (l *loader) err() error {
	slices.SortStableFunc(l.found, func(a, b problem) int { return cmp.Compare(a.line, b.line) })
	var all []error
	for _, p := range l.found[:min(len(l.found), maxProblems)] {
		all = append(all, errors.New(p.text))
	}
	if len(l.found) > maxProblems {
		all = append(all, fmt.Errorf("%s: there are more problems than these %d", l.path, maxProblems))
	}
	return errors.Join(all...)
}

// shorten cuts out the middle, because the advice comes at the end.
func shorten(text string, length int) string {
	if len(text) <= length {
		return text
	}
	return strings.ToValidUTF8(text[:length/2]+"..."+text[len(text)-length/2:], "")
}

// printable escapes control characters, so that the text stays on one line and cannot control a terminal.
func printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) {
			fmt.Fprintf(&out, `\x%02x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

const maxWordLength, maxChoices = 64, 30

// nearest returns the valid word that is most like a word, if any is near. Of two
// that are as near, the earlier wins.
func nearest(word string, valid []string) (best string, found bool) {
	if len(word) > maxWordLength {
		return "", false
	}
	least := math.MaxInt
	for _, other := range valid {
		if len(other) > maxWordLength {
			continue
		}
		distance := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(other))
		if distance < least && distance <= max(2, len(other)/3) {
			best, least, found = other, distance, true
		}
	}
	return best, found
}

// unknown suggests the nearest valid word. If none is near it lists them all, or gives the advice if they are too many.
func unknown(what, word string, valid []string, advice string) error {
	start := fmt.Sprintf("unknown %s %q", what, address.Redact(word))
	if near, found := nearest(word, valid); found {
		return fmt.Errorf("%s; did you mean %q?", start, near)
	}
	if len(valid) > 0 && len(valid) <= maxChoices {
		advice = "the choices are " + strings.Join(valid, ", ")
	}
	return errors.New(strings.TrimSuffix(start+"; "+advice, "; "))
}
