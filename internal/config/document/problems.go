package document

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

type problem struct {
	line int
	text string
}

const maxProblems, maxReports, maxProblemLength = 50, 1000, 1000

// Report notes a problem at a place in the file or on the command line, without any secret in it.
func (r *Reader) Report(place string, err error) {
	if r.Stopped {
		return
	}
	line := math.MaxInt // the command line's come last
	if inFile, ok := strings.CutPrefix(place, r.Path+":"); ok {
		_, _ = fmt.Sscanf(inFile, "%d", &line)
	}
	for text := range strings.SplitSeq(err.Error(), "\n") {
		p := problem{line, Printable(place + ": " + Shorten(address.RedactText(text), maxProblemLength))}
		if !slices.Contains(r.found, p) {
			r.found = append(r.found, p)
		}
	}
	r.Reports++
	r.Stopped = len(r.found) > maxProblems || r.Reports > maxReports
}

// Err returns the problems in the order of the file, a line each, or nil.
func (r *Reader) Err() error {
	slices.SortStableFunc(r.found, func(a, b problem) int { return cmp.Compare(a.line, b.line) })
	var all []error
	for _, p := range r.found[:min(len(r.found), maxProblems)] {
		all = append(all, errors.New(p.text))
	}
	if len(r.found) > maxProblems {
		all = append(all, fmt.Errorf("%s: there are more problems than these %d", r.Path, maxProblems))
	}
	return errors.Join(all...)
}

// Shorten cuts out the middle, because the advice comes at the end.
func Shorten(text string, length int) string {
	if len(text) <= length {
		return text
	}
	return strings.ToValidUTF8(text[:length/2]+"..."+text[len(text)-length/2:], "")
}

// Printable escapes control characters, so that the text stays on one line and cannot control a terminal.
func Printable(text string) string {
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

// Nearest returns the valid word that is most like a word, if any is near. Of two
// that are as near, the earlier wins.
func Nearest(word string, valid []string) (best string, found bool) {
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

// Unknown suggests the nearest valid word. If none is near it lists them all, or gives the advice if they are too many.
func Unknown(what, word string, valid []string, advice string) error {
	start := fmt.Sprintf("unknown %s %q", what, address.Redact(word))
	if near, found := Nearest(word, valid); found {
		return fmt.Errorf("%s; did you mean %q?", start, near)
	}
	if len(valid) > 0 && len(valid) <= maxChoices {
		advice = "the choices are " + strings.Join(valid, ", ")
	}
	return errors.New(strings.TrimSuffix(start+"; "+advice, "; "))
}
