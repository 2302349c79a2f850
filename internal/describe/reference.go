// Package describe presents elements and configs: an element as help, the config language
// as a JSON Schema, and a config as a graph.
package describe

import (
	"maps"
	"slices"
	"strings"

	"github.com/framepipe/framepipe/internal/property"
)

// AcceptedValues says what a property takes.
func AcceptedValues(s property.Spec) string {
	choices := strings.Join(s.Choices, ", ")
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
		return "true, false"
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
		return AcceptedValues(s)
	}
	return AcceptedValues(s) + "; default " + s.Redact(s.Default)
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
