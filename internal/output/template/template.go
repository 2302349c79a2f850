// Package template turns a location such as "out/{name}/{frame:06}.jpg" into paths, and recognises
// those paths again.
package template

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

	"github.com/framepipe/framepipe/internal/frame"
)

// Template is an output path with fields, such as "out/{name}/{frame:06}.jpg".
// Doubled braces stand for themselves.
type Template struct {
	text  string
	parts []part
}

// part is literal text followed by a field. Only the last part has no field.
type part struct {
	text  string
	field Field
	width int
	flat  bool
	// directive is one strftime directive, such as "%Y". A {utc} becomes a part for each of its directives.
	directive string
}

// Field is a placeholder in a template.
type Field int

// The fields. Count is {n}.
const (
	noField Field = iota
	Name
	Frame
	Time
	Clip
	Shot
	Shard
	Count
	UTC
)

var fields = map[string]Field{
	"name": Name, "frame": Frame, "time": Time, "clip": Clip, "shot": Shot, "n": Count, "shard": Shard, "utc": UTC,
}

// Counters are the fields that count up through an input.
var Counters = []Field{Frame, Time, Clip, Shot, Shard, Count}

const maxWidth = 32

var token = regexp.MustCompile(`\{\{|\}\}|\{[^{}]*\}|[{}]`)

// Escape returns a template that stands for exactly that text.
func Escape(text string) string { return strings.NewReplacer("{", "{{", "}", "}}").Replace(text) }

// Parse checks and compiles a template.
func Parse(text string) (*Template, error) {
	if text == "" {
		return nil, errors.New("the path is empty")
	}
	t, done := &Template{text: text, parts: make([]part, 1)}, 0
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
		return fmt.Errorf("%s is not a field; use {name}, {frame}, {time}, {clip}, {shot}, {n}, {shard} or {utc}", braced)
	case p.field == UTC && formatted:
		return t.parseUTC(format)
	case p.field == UTC:
		return t.parseUTC(defaultUTC)
	case braced == FlatName:
		p.flat = true
	case formatted:
		var err error
		if p.width, err = strconv.Atoi(format); err != nil || format[0] != '0' || p.width > maxWidth || p.field == Name {
			return fmt.Errorf("%s has bad padding; numbers take a zero and a width up to %d, as in {frame:06}", braced, maxWidth)
		}
	}
	t.addField(p)
	return nil
}

// String returns the text that was parsed.
func (t *Template) String() string { return t.text }

// IsStdout reports whether the template is "-".
func (t *Template) IsStdout() bool { return t.text == "-" }

// Has reports whether the template has any of the fields.
func (t *Template) Has(anyOf ...Field) bool {
	return slices.ContainsFunc(t.parts, func(p part) bool { return slices.Contains(anyOf, p.field) })
}

// Root is the folder before the template's first field, with its slash, or empty.
func (t *Template) Root() string {
	root, _ := filepath.Split(t.parts[0].text)
	return root
}

// Extension is the template's file extension in lower case, such as ".jpg".
func (t *Template) Extension() string { return strings.ToLower(t.WrittenExtension()) }

// WrittenExtension is the extension in the case in which it is written.
func (t *Template) WrittenExtension() string { return filepath.Ext(t.parts[len(t.parts)-1].text) }

// RepeatsInEachClip reports whether only {n}, which starts again with each clip, tells frames apart.
func (t *Template) RepeatsInEachClip() bool { return t.Has(Count) && !t.Has(Clip, Frame, Time, UTC) }

// ShardPath returns a path of a template whose only field is {shard}.
func (t *Template) ShardPath(number int64) string {
	path, _ := t.Path(frame.Identity{}, number) // only {name} can fail
	return path
}

// SidecarPath replaces the extension of a path that the template gave.
func (t *Template) SidecarPath(path, extension string) string {
	return strings.TrimSuffix(path, t.WrittenExtension()) + extension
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
		case Name:
			if !filepath.IsLocal(id.Name) || filepath.Clean(id.Name) == "." {
				return "", fmt.Errorf("the name %q would lead out of its folder", id.Name)
			}
			path = append(path, p.nameIn(id.Name)...)
		case Frame:
			path = appendPadded(path, id.Index, p.width)
		case Clip:
			path = appendPadded(path, id.Clip, p.width)
		case Shot:
			path = appendPadded(path, id.Measures.Shot, p.width)
		case Count, Shard:
			path = appendPadded(path, n, p.width)
		case Time:
			milliseconds := id.Time.Round(time.Millisecond).Milliseconds()
			path = append(appendPadded(path, milliseconds/1000, p.width-len(".000")), '.')
			path = appendPadded(path, milliseconds%1000, 3)
		case UTC:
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
