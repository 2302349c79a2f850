package template

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/framepipe/framepipe/internal/frame"
)

var (
	printfToken  = regexp.MustCompile(token.String() + `|%%|%[0-9]*l*[diu]?`)
	printfNumber = regexp.MustCompile(`^%(0[1-9][0-9]?)?l*[diu]$`)
)

// ParseStock parses the location of one of GStreamer's own sinks, which may have {name} and {utc}.
// If the sink reads its location as a printf format, the %d becomes {n}.
func ParseStock(location string, printf bool) (*Template, error) {
	for _, found := range token.FindAllString(location, -1) {
		if len(found) > len("{}") && found != "{name}" && found != "{utc}" && !strings.HasPrefix(found, "{utc:") {
			return nil, fmt.Errorf("only framesink knows %s; a stock sink's location takes {name} and {utc}, and {{ or }} for a brace", found)
		}
	}
	if t, err := Parse(location); err != nil || !printf {
		return t, err
	}
	numbers, valid := 0, true
	text := printfToken.ReplaceAllStringFunc(location, func(found string) string {
		switch number := printfNumber.FindStringSubmatch(found); {
		case found == "%%":
			return "%"
		case number != nil:
			numbers++
			return strings.TrimSuffix("{n:"+number[1], ":") + "}"
		}
		valid = valid && found[0] != '%'
		return found
	})
	if !valid || numbers > 1 {
		return nil, fmt.Errorf("%q may have one number, such as %%d or %%05d; write %%%% for a percent sign", location)
	}
	return Parse(text)
}

// Printf is like Path, but returns a printf format with a %d in place of {n}.
func (t *Template) Printf(id frame.Identity) (string, error) {
	const placeholder = "\x00"
	marked, number := Template{parts: slices.Clone(t.parts)}, "%d"
	for i, p := range marked.parts {
		if p.field == Count {
			marked.parts[i], number = part{text: p.text + placeholder}, fmt.Sprintf("%%0%dd", max(p.width, 1))
		}
	}
	path, err := marked.Path(id, 0)
	return strings.NewReplacer("%", "%%", placeholder, number).Replace(path), err
}
