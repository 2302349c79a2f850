package table

import (
	"regexp"
	"strings"
)

// tabQuotes rewrites the lines of a TSV file, whose writers mostly leave a cell's quotes as they
// are, into strict CSV. The library's LazyQuotes would let an open quote take the rest of the file.
type tabQuotes struct {
	// open is set within a quoted cell that goes on in the next line.
	open bool
}

// toClosingQuote ends with the first quote that is not doubled, if the line has one.
var toClosingQuote = regexp.MustCompile(`^(?:[^"]|"")*("?)`)

func (q *tabQuotes) strict(line string) string {
	if !strings.Contains(line, `"`) {
		return line
	}
	var cells []string
	for more := true; more; {
		var cell string
		if end := q.quotedEnd(line); end >= 0 {
			cell = line[:end]
			line, more = strings.CutPrefix(line[end:], "\t")
		} else {
			cell, line, more = strings.Cut(line, "\t")
			if strings.Contains(cell, `"`) {
				cell = `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
			}
		}
		cells = append(cells, cell)
	}
	return strings.Join(cells, "\t")
}

// quotedEnd returns where the first cell of a text ends, or -1 if that is not a quoted one.
func (q *tabQuotes) quotedEnd(text string) int {
	continued, start := q.open, 0
	if !continued {
		if !strings.HasPrefix(text, `"`) {
			return -1
		}
		start = 1
	}
	found := toClosingQuote.FindStringSubmatch(text[start:])
	end := start + len(found[0])
	q.open = found[1] == ""
	switch {
	case end == len(text) || text[end] == '\t':
		return end
	case continued: // the CSV reader will refuse it
		return len(text)
	}
	return -1
}

// holdsRows reports whether a cell's opening quote was closed by chance, by a quote in a later row.
func holdsRows(cell string) bool {
	_, later, _ := strings.Cut(cell, "\n")
	return strings.Contains(later, "\t")
}
