package runner

import (
	"cmp"
	"io"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/framepipe/framepipe/internal/address"
)

// logger writes whole lines, from any goroutine.
type logger struct {
	mu sync.Mutex
	to io.Writer
}

func (l *logger) redirect(to io.Writer) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.to = to
}

func (l *logger) line(text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, _ = io.WriteString(l.to, text+"\n")
}

// about writes a line that names the input, whether or not the element did.
func (l *logger) about(in input, level, text string) {
	l.line(level + ": " + shown(cmp.Or(in.Source, in.Name)) + ": " + in.shown(text))
}

// shown is an element's text as it may be shown beside the input's name.
func (in input) shown(text string) string {
	return shown(strings.TrimPrefix(text, strings.ToValidUTF8(in.Source, "\uFFFD")+": "))
}

// shown also hides the secrets of any URL that a stock element has put in its text.
func shown(text string) string { return Printable(address.RedactText(text)) }

// Printable keeps a file's name from breaking a line or steering the terminal.
func Printable(text string) string {
	if strings.ContainsFunc(text, unicode.IsControl) || !utf8.ValidString(text) {
		return strconv.Quote(text)
	}
	return text
}
