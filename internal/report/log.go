package report

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/framepipe/framepipe/internal/address"
	"github.com/framepipe/framepipe/internal/frame"
)

// Log writes whole lines, from any goroutine.
type Log struct {
	mu sync.Mutex
	to io.Writer
}

// NewLog returns a log that writes to w.
func NewLog(w io.Writer) *Log { return &Log{to: w} }

func (l *Log) redirect(to io.Writer) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.to = to
}

// Line writes text as it is.
func (l *Log) Line(text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, _ = io.WriteString(l.to, text+"\n")
}

// Error writes an error that concerns no particular input.
func (l *Log) Error(err error) { l.Line("error: " + Sanitize(err.Error())) }

// About writes a line that names the input once, whether or not the text does.
func (l *Log) About(in frame.Input, level, text string) {
	l.Line(level + ": " + Sanitize(cmp.Or(in.Source, in.Name)) + ": " + Cause(in, text))
}

// Cause sanitizes an element's message, and removes the input's source from its start.
func Cause(in frame.Input, text string) string {
	return Sanitize(strings.TrimPrefix(text, strings.ToValidUTF8(in.Source, "\uFFFD")+": "))
}

// Sanitize makes text Printable, and hides the secrets of any URL that a stock element has put in it.
func Sanitize(text string) string { return Printable(address.RedactText(text)) }

// Printable quotes text, such as a file's name, that could break a line or control the terminal.
func Printable(text string) string {
	if strings.ContainsFunc(text, unicode.IsControl) || !utf8.ValidString(text) {
		return strconv.Quote(text)
	}
	return text
}

// Count writes a number and a noun, as in "1 file" and "2 files".
func Count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
