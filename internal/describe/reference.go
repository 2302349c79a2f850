// Package describe presents elements and configs: an element as help or as a table of the
// manual, the config language as a JSON Schema, and a config as a graph.
package describe

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/framepipe/framepipe/internal/property"
)

// acceptedValues says what a property takes, with each literal between two marks.
func acceptedValues(s property.Spec, mark string) string {
	choices := mark + strings.Join(s.Choices, mark+", "+mark) + mark
	switch low, high := s.Bounds(); {
	case s.Kind == property.KindInt:
		return low + " to " + high
	case s.Kind == property.KindFloat:
		return "a number from " + low + " to " + high
	case s.Kind == property.KindEnum:
		return choices
	case s.Kind == property.KindFlags:
		return "any of " + choices + ", joined by +"
	case s.Kind == property.KindBool:
		return mark + "true" + mark + ", " + mark + "false" + mark
	case s.Stock != nil && s.Stock.Form != "":
		return s.Stock.Form
	default:
		return "text"
	}
}

// terms says what a property takes, and its default. The default is redacted, since a stock
// element may take it from the environment, as with a proxy's URL.
func terms(s property.Spec) string {
	if s.Default == "" {
		return acceptedValues(s, "")
	}
	return acceptedValues(s, "") + "; default " + s.Redact(s.Default)
}

// Table lists an element's properties in Markdown.
func Table(element property.Element) string {
	text := "| Property | Values | Default | Meaning |\n|---|---|---|---|\n"
	for _, p := range element.Properties {
		initial := ""
		if p.Default != "" {
			initial = "`" + p.Redact(p.Default) + "`"
		}
		text += fmt.Sprintf("| `%s` | %s | %s | %s |\n", p.Name, acceptedValues(p, "`"), initial, p.Help)
	}
	return text
}

// Help describes an element for a terminal.
func Help(element property.Element) string {
	text := wrap(element.Name+": "+element.Summary, "") + wrap("Takes "+mediaInWords(element.Takes)+", and gives "+mediaInWords(element.Gives)+".", "  ")
	if len(element.Properties) > 0 {
		text += "\n"
	}
	for _, p := range element.Properties {
		text += wrap(p.Name+": "+terms(p), "  ")
		if p.Help != "" {
			text += wrap(p.Help, "      ")
		}
	}
	if len(element.Unsettable) > 0 {
		text += "\n" + wrap("A config cannot set: "+strings.Join(slices.Sorted(maps.Keys(element.Unsettable)), ", "), "  ")
	}
	return text
}

func mediaInWords(mediaType string) string {
	switch mediaType {
	case "":
		return "nothing"
	case property.AnyMedia:
		return "several media types"
	default:
		return mediaType
	}
}

const width, hangingIndent = 100, "      "

func wrap(text, indent string) string {
	var out strings.Builder
	line := indent
	for i, word := range strings.Fields(text) {
		if i > 0 && len(line)+1+len(word) > width {
			out.WriteString(line + "\n")
			line = hangingIndent
		} else if i > 0 {
			line += " "
		}
		line += word
	}
	return out.String() + line + "\n"
}
