package table

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxLineLength = 4 << 20

// lines reads a text file line by line, and refuses a binary one.
type lines struct {
	file    string
	scanner *bufio.Scanner
	// number is the current line number.
	number int
	err    error
	// unread is what Read has yet to give of the current line.
	unread bytes.Buffer
	// tabs is set for a tab-separated table.
	tabs *tabQuotes
}

func newLines(file string, from io.Reader) *lines {
	scanner := bufio.NewScanner(transform.NewReader(from, unicode.BOMOverride(transform.Nop)))
	scanner.Buffer(make([]byte, 64<<10), maxLineLength)
	scanner.Split(splitLines)
	return &lines{file: file, scanner: scanner}
}

// splitLines also ends a line at a lone CR, as Excel's "CSV (Macintosh)" does.
func splitLines(data []byte, atEnd bool) (advance int, line []byte, err error) {
	advance, line, err = bufio.ScanLines(data, atEnd)
	searched := line
	if advance == 0 && len(data) > 0 {
		searched = data[:len(data)-1]
	}
	if end := bytes.IndexByte(searched, '\r'); end >= 0 {
		return end + 1, data[:end], nil
	}
	return advance, line, err
}

func (l *lines) next() bool {
	if l.err != nil {
		return false
	}
	l.number++
	found := l.scanner.Scan()
	switch line, err := l.scanner.Bytes(), l.scanner.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		l.err = l.problem(l.number, "a line may be at most %d MB", maxLineLength>>20)
	case err != nil:
		l.err = fmt.Errorf("%s: %w", l.file, err)
	case found && !utf8.Valid(line):
		l.err = l.problem(l.number, `this is not UTF-8 text; save the file as UTF-8, which a spreadsheet calls "CSV UTF-8"`)
	case found && bytes.IndexByte(line, 0) >= 0:
		l.err = l.problem(l.number, "this line has a NUL character; remove it, or save the file as UTF-8 if it is not")
	}
	return found && l.err == nil
}

// hold makes the current line the next that Read gives.
func (l *lines) hold() {
	if l.tabs != nil {
		l.unread.WriteString(l.tabs.strict(l.scanner.Text()))
	} else {
		l.unread.Write(l.scanner.Bytes())
	}
	l.unread.WriteByte('\n')
}

// Read gives the lines that are left, each ended by a line feed.
func (l *lines) Read(to []byte) (int, error) {
	if l.unread.Len() == 0 && l.next() {
		l.hold()
	} else if l.err != nil {
		return 0, l.err
	}
	return l.unread.Read(to)
}

func (l *lines) problem(line int, format string, arguments ...any) error {
	return fmt.Errorf("%s:%d: %w", l.file, line, fmt.Errorf(format, arguments...))
}

// List visits the path or URL on each line, and returns their number. The file's name goes into errors.
func List(file string, from io.Reader, visit func(string)) (count int, err error) {
	l := newLines(file, from)
	for l.next() {
		line := strings.TrimSpace(l.scanner.Text())
		// A file's name may well start with #, but hardly with "# ".
		if line == "#" || strings.HasPrefix(line, "# ") {
			continue
		}
		// A spreadsheet quotes a cell that has a comma or a quote.
		if len(line) >= 2 && line[0] == '"' && line[len(line)-1] == '"' {
			line = strings.ReplaceAll(line[1:len(line)-1], `""`, `"`)
		}
		if line != "" {
			visit(line)
			count++
		}
	}
	return count, l.err
}
