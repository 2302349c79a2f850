// Package output names output files, writes them, and keeps live output within limits.
package output

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ncruces/go-strftime"

	"github.com/framepipe/framepipe/internal/address"
	"github.com/framepipe/framepipe/internal/frame"
)

// Template is an output path with fields, such as "out/{name}/{frame:06}.jpg".
// Doubled braces stand for themselves.
type Template struct{ parts []part }

// part is literal text, then a field. Only the last part has none.
type part struct {
	text  string
	field field
	width int
	// directive is such as "%Y": a {utc} is a part for each of its directives.
	directive string
}

type field int

const (
	noField field = iota
	nameField
	frameField
	timeField
	clipField
	shardField
	countField
	utcField
)

var fields = map[string]field{
	"name": nameField, "frame": frameField, "time": timeField, "clip": clipField, "n": countField, "shard": shardField, "utc": utcField,
}

// numberFields count up through an input.
var numberFields = []field{frameField, timeField, clipField, shardField, countField}

const maxWidth = 32

var token = regexp.MustCompile(`\{\{|\}\}|\{[^{}]*\}|[{}]`)

// Escape returns a template that stands for exactly that text.
func Escape(text string) string { return strings.NewReplacer("{", "{{", "}", "}}").Replace(text) }

// ParseTemplate checks and compiles a template.
func ParseTemplate(text string) (*Template, error) {
	if text == "" {
		return nil, errors.New("the path is empty")
	}
	t, done := &Template{parts: make([]part, 1)}, 0
	for _, span := range token.FindAllStringIndex(text, -1) {
		t.addText(text[done:span[0]])
		switch found := text[span[0]:span[1]]; found {
		case "{{", "}}":
			t.addText(found[:1])
		case "{", "}":
			return nil, fmt.Errorf("%q has an unmatched %q; double it to mean the brace itself", text, found)
		default:
			if err := t.parseField(found); err != nil {
				return nil, err
			}
		}
		done = span[1]
	}
	t.addText(text[done:])
	return t, nil
}

func (t *Template) addText(text string) { t.parts[len(t.parts)-1].text += text }

func (t *Template) addField(p part) {
	last := &t.parts[len(t.parts)-1]
	p.text = last.text
	*last = p
	t.parts = append(t.parts, part{})
}

func (t *Template) parseField(braced string) error {
	name, format, formatted := strings.Cut(braced[1:len(braced)-1], ":")
	p := part{field: fields[name]}
	switch {
	case p.field == noField:
		return fmt.Errorf("%s is not a field; use {name}, {frame}, {time}, {clip}, {n}, {shard} or {utc}", braced)
	case p.field == utcField && formatted:
		return t.parseUTC(format)
	case p.field == utcField:
		return t.parseUTC(defaultUTC)
	case formatted:
		var err error
		if p.width, err = strconv.Atoi(format); err != nil || format[0] != '0' || p.width > maxWidth || p.field == nameField {
			return fmt.Errorf("%s has bad padding; numbers take a zero and a width up to %d, as in {frame:06}", braced, maxWidth)
		}
	}
	t.addField(p)
	return nil
}

func (t *Template) has(anyOf ...field) bool {
	return slices.ContainsFunc(t.parts, func(p part) bool { return slices.Contains(anyOf, p.field) })
}

// Root is the folder before the template's first field, with its slash, or empty.
func (t *Template) Root() string {
	root, _ := filepath.Split(t.parts[0].text)
	return root
}

// Extension is the template's file extension in lower case, such as ".jpg".
func (t *Template) Extension() string {
	return strings.ToLower(filepath.Ext(t.parts[len(t.parts)-1].text))
}

// Path returns the path of a frame that is the n-th of its input or clip, or is in the
// n-th shard. Time is in seconds, with three decimals. For a frame that is not live, {utc}
// is the present.
func (t *Template) Path(id frame.Identity, n int64) (string, error) {
	path := make([]byte, 0, 256)
	for i := range t.parts {
		p := &t.parts[i]
		path = append(path, p.text...)
		switch p.field {
		case nameField:
			if !filepath.IsLocal(id.Name) || filepath.Clean(id.Name) == "." {
				return "", fmt.Errorf("the name %q would lead out of its folder", id.Name)
			}
			path = append(path, id.Name...)
		case frameField:
			path = appendPadded(path, id.Index, p.width)
		case clipField:
			path = appendPadded(path, id.Clip, p.width)
		case countField, shardField:
			path = appendPadded(path, n, p.width)
		case timeField:
			milliseconds := id.Time.Round(time.Millisecond).Milliseconds()
			path = append(appendPadded(path, milliseconds/1000, p.width-len(".000")), '.')
			path = appendPadded(path, milliseconds%1000, 3)
		case utcField:
			if id.Captured.IsZero() {
				id.Captured = time.Now()
			}
			path = append(path, strftime.Format(p.directive, id.Captured.UTC())...)
		}
	}
	return string(path), nil
}

func appendPadded(to []byte, number int64, width int) []byte {
	digits := strconv.AppendInt(make([]byte, 0, 20), number, 10)
	for range width - len(digits) {
		to = append(to, '0')
	}
	return append(to, digits...)
}

// NameOf is the {name} of a URL, or of a file that was named directly: its last segment
// without the extension, unless only dots would be left. A host name stays whole.
func NameOf(location string) string {
	base := filepath.Base(location)
	if address.IsURL(location) {
		var isHost bool
		if base, isHost = address.LastSegment(location); isHost {
			return base
		}
	}
	if stem := strings.TrimSuffix(base, filepath.Ext(base)); strings.Trim(stem, ".") != "" {
		return stem
	}
	return base
}
