package template

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/framepipe/framepipe/internal/storage"
)

// Pattern recognises the paths that a template gives for one input's name.
type Pattern struct {
	// Root is the folder before the first field, with its slash, or empty.
	Root string
	// Levels are the folders below the root, and then the file.
	Levels []Level
}

// Level is one segment of a path.
type Level struct {
	// Fixed is the segment's text. It is incomplete if the segment has a counter or a date, and so Varies.
	Fixed  string
	Varies bool
	form   *regexp.Regexp
	// groups are the fields that the capture groups of form stand for.
	groups []Field
}

// Numbers holds, for each of the Counters, one more than the highest value that was seen.
// Times are in milliseconds.
type Numbers [Count + 1]int64

// Pattern returns the pattern for the input with that name.
func (t *Template) Pattern(name string) *Pattern {
	root, first := filepath.Split(t.parts[0].text)
	p := &Pattern{Root: root}
	var current Level
	var form string
	endLevel := func() {
		current.form = regexp.MustCompile("^" + form + "$")
		p.Levels = append(p.Levels, current)
		current, form = Level{}, ""
	}
	for i, part := range t.parts {
		text := part.text
		if i == 0 {
			text = first
		}
		if part.field == Name {
			text += part.nameIn(filepath.Clean(name))
		}
		for j, piece := range strings.Split(text, "/") {
			if j > 0 {
				endLevel()
			}
			current.Fixed, form = current.Fixed+piece, form+regexp.QuoteMeta(bytesAsRunes(piece))
		}
		switch part.field {
		case noField, Name:
		case UTC:
			current.Varies, form = true, form+"(?:"+directives[part.directive]+")"
		default:
			current.Varies, form = true, form+"("+numberForm(part)+")"
			current.groups = append(current.groups, part.field)
		}
	}
	endLevel()
	return p
}

// numberForm is a regular expression for a number with exactly the padding that Path gives it.
// It limits the digits, so that a match cannot overflow.
func numberForm(p part) string {
	width, digits, decimals := p.width, 18, ""
	if p.field == Time {
		width, digits, decimals = width-len(".000"), 9, `\.\d{3}`
	}
	width = max(width, 1)
	if width >= digits {
		return fmt.Sprintf(`0{%d}\d{%d}%s`, width-digits, digits, decimals)
	}
	return fmt.Sprintf(`(?:[1-9]\d{0,%d})?\d{%d}%s`, digits-width-1, width, decimals)
}

// Match reports whether a name fits the level, and returns seen raised to the numbers in the name.
func (l *Level) Match(name string, seen Numbers) (Numbers, bool) {
	found := l.form.FindStringSubmatch(bytesAsRunes(name))
	if found == nil {
		return seen, false
	}
	for i, field := range l.groups {
		number, _ := strconv.ParseInt(strings.Replace(found[i+1], ".", "", 1), 10, 64)
		seen[field] = max(seen[field], number+1)
	}
	return seen, true
}

// Relative returns the clean path below Root of a path that the template gave.
func (p *Pattern) Relative(path string) string { return filepath.Clean(path[len(p.Root):]) }

// bytesAsRunes lets regexp, which reads UTF-8, match file names, which need not be.
func bytesAsRunes(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return text
	}
	runes := make([]rune, len(text))
	for i := range runes {
		runes[i] = rune(text[i])
	}
	return string(runes)
}

// CheckDeletable refuses a template whose pattern for one input could match files that are not that input's.
func (t *Template) CheckDeletable() error {
	for i, p := range t.parts[1:] {
		before := t.parts[i].field
		touching := strings.Trim(p.text, "0123456789") == ""
		if touching && (before == Name && slices.Contains(Counters, p.field) || p.field == Name && slices.Contains(Counters, before)) {
			return errors.New("max-age and max-bytes could delete another input's files where {name} touches a number; put - or / between them")
		}
		if strings.Contains(p.text, "/../") {
			return errors.New("max-age and max-bytes cannot follow .. after a field; take it out of the location")
		}
	}
	return nil
}

// Matcher recognises the paths that a template gives for one input, and those of their sidecars.
type Matcher struct {
	*Pattern
	// Extension is the template's WrittenExtension.
	Extension string
}

// Matcher returns the matcher for the input with that name.
func (t *Template) Matcher(name string) *Matcher {
	m := &Matcher{t.Pattern(name), t.WrittenExtension()}
	if !storage.IsRemote(m.Root) {
		root, _ := filepath.Abs(m.Root)
		m.Root = strings.TrimSuffix(root, "/") + "/"
	}
	return m
}

// Match reports whether an absolute path or a URL fits the template but for its extension, which it returns.
func (m *Matcher) Match(path string) (extension string, fits bool) {
	below, inRoot := strings.CutPrefix(path, m.Root)
	segments := strings.Split(below, "/")
	if !inRoot || len(segments) != len(m.Levels) {
		return "", false
	}
	last := len(segments) - 1
	for i, folder := range segments[:last] {
		if _, fits := m.Levels[i].Match(folder, Numbers{}); !fits {
			return "", false
		}
	}
	for file, end := segments[last], len(segments[last]); end >= 0; end = strings.LastIndexByte(file[:end], '.') {
		if _, fits := m.Levels[last].Match(file[:end]+m.Extension, Numbers{}); fits {
			return file[end:], true
		}
	}
	return "", false
}

// Folder returns the deepest folder that holds all the paths, with its slash, and whether
// the template can give the input more than one path.
func (m *Matcher) Folder() (folder string, several bool) {
	folder = m.Root
	for _, level := range m.Levels[:len(m.Levels)-1] {
		if level.Varies {
			return folder, true
		}
		folder += level.Fixed + "/"
	}
	return folder, m.Levels[len(m.Levels)-1].Varies
}
