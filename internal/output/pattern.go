package output

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// pattern recognises the paths that a template gives for one input's name.
type pattern struct {
	// root is the folder before the first field, with its slash, or empty.
	root string
	// levels are the folders below the root, and then the file.
	levels []level
}

// level is one segment of a path.
type level struct {
	// fixed is the segment itself, unless it varies.
	fixed  string
	varies bool
	form   *regexp.Regexp
	// groups are the fields that the form's groups stand for.
	groups []field
}

// marks holds, for each field that counts, the number after one that was seen.
// Times are in milliseconds.
type marks [countField + 1]int64

func newPattern(t *Template, name string) *pattern {
	root, first := filepath.Split(t.parts[0].text)
	p := &pattern{root: root}
	var current level
	var form string
	endLevel := func() {
		current.form = regexp.MustCompile("^" + form + "$")
		p.levels = append(p.levels, current)
		current, form = level{}, ""
	}
	for i, part := range t.parts {
		text := part.text
		if i == 0 {
			text = first
		}
		if part.field == nameField {
			text += filepath.Clean(name)
		}
		for j, piece := range strings.Split(text, "/") {
			if j > 0 {
				endLevel()
			}
			current.fixed, form = current.fixed+piece, form+regexp.QuoteMeta(bytesAsRunes(piece))
		}
		switch part.field {
		case noField, nameField:
		case utcField:
			current.varies, form = true, form+"(?:"+directives[part.directive]+")"
		default:
			current.varies, form = true, form+"("+numberForm(part)+")"
			current.groups = append(current.groups, part.field)
		}
	}
	endLevel()
	return p
}

// numberForm matches a number only with the padding that Path gives it, and only
// while it is far from overflowing.
func numberForm(p part) string {
	width, digits, decimals := p.width, 18, ""
	if p.field == timeField {
		width, digits, decimals = width-len(".000"), 9, `\.\d{3}`
	}
	if width = max(width, 1); width >= digits {
		return fmt.Sprintf(`0{%d}\d{%d}%s`, width-digits, digits, decimals)
	}
	return fmt.Sprintf(`(?:[1-9]\d{0,%d})?\d{%d}%s`, digits-width-1, width, decimals)
}

// match reports whether a name fits the level, and raises the marks to its numbers.
func (l *level) match(name string, seen marks) (marks, bool) {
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

// relative turns a path that the template gave into the path that a walk gives.
func (p *pattern) relative(path string) string { return filepath.Clean(path[len(p.root):]) }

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
