package describe

import (
	"encoding/json"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/framepipe/framepipe/internal/property"
)

// Patterns for text that stands where YAML would have another type.
const (
	variable = `\$\{[^}]+\}`
	whole    = `^[+-]?[0-9]+$`
	hex      = `^0[xX][0-9a-fA-F]+$`
	decimal  = `^[+-]?[0-9]*\.?[0-9]+([eE][+-]?[0-9]+)?$`
)

func textOrVariable(patterns ...string) *schema {
	return &schema{Type: "string", Pattern: strings.Join(append(patterns, variable), "|")}
}

// valueSchema describes a property. What only the element's own parser can tell is left to
// 'pipeline validate'.
func valueSchema(spec property.Spec) *schema {
	s := &schema{}
	switch spec.Kind {
	case property.KindInt:
		patterns := []string{whole}
		if spec.Stock != nil {
			patterns = append(patterns, hex)
		}
		s.AnyOf = []*schema{number("integer", spec), textOrVariable(patterns...)}
	case property.KindFloat:
		s.AnyOf = []*schema{number("number", spec), textOrVariable(decimal)}
	case property.KindBool:
		s.AnyOf = []*schema{{Type: "boolean"}, {Type: "integer", Minimum: new(0.0), Maximum: new(1.0)}, textOrVariable(anyCase(property.BoolWords))}
	case property.KindEnum:
		s.AnyOf = choices(spec)
	default:
		s = scalar("")
		if spec.IsList {
			s.Types, s.Items, s.MinItems = append(s.Types, "array"), scalar(""), new(1)
		}
		if spec.IsMap {
			s.Types, s.AdditionalProperties, s.PatternProperties = append(s.Types, "object"), scalar(""), schemas{mergeKey: {}}
		}
		for _, choice := range spec.Choices {
			s.Examples = append(s.Examples, choice)
		}
	}
	s.Description = strings.TrimLeft(strings.TrimSuffix(spec.Help, ".")+".\n\nValues: "+terms(spec), ".\n")
	if spec.Default != "" && spec.Redact(spec.Default) == spec.Default {
		s.Default, _ = json.Marshal(spec.Default)
		if spec.Kind != property.KindText && json.Valid([]byte(spec.Default)) {
			s.Default = json.RawMessage(spec.Default)
		}
	}
	return s
}

func number(kind string, spec property.Spec) *schema {
	bound := func(text string) *float64 {
		if n, err := strconv.ParseFloat(text, 64); err == nil && !math.IsInf(n, 0) {
			return &n
		}
		return nil
	}
	low, high := spec.Bounds()
	return &schema{Type: kind, Minimum: bound(low), Maximum: bound(high)}
}

// choices offers each choice as YAML reads it unquoted, and allows its other spellings.
func choices(spec property.Spec) []*schema {
	offered, words := &schema{}, slices.Clone(spec.Choices)
	for _, choice := range spec.Choices {
		if n, err := strconv.ParseFloat(choice, 64); err == nil && json.Valid([]byte(choice)) {
			offered.Enum = append(offered.Enum, n)
		} else if choice == "true" || choice == "false" {
			offered.Enum = append(offered.Enum, choice == "true")
		} else {
			offered.Enum = append(offered.Enum, choice)
		}
	}
	if spec.Stock == nil || len(words) == 0 {
		return []*schema{offered, textOrVariable(anyCase(words))}
	}
	low, high := math.Inf(1), math.Inf(-1)
	for _, alias := range spec.Stock.Aliases {
		low, high = min(low, float64(alias.Number)), max(high, float64(alias.Number))
		words = append(words, alias.Name)
	}
	return []*schema{offered, {Type: "integer", Minimum: &low, Maximum: &high}, textOrVariable(anyCase(words), whole)}
}

// anyCase spells out both cases, as JSON Schema's patterns have no flags.
func anyCase(words []string) string {
	var alternatives []string
	for _, word := range words {
		var pattern strings.Builder
		for _, r := range word {
			if lower, upper := unicode.ToLower(r), unicode.ToUpper(r); lower != upper {
				pattern.WriteString("[" + string(lower) + string(upper) + "]")
			} else {
				pattern.WriteString(regexp.QuoteMeta(string(r)))
			}
		}
		alternatives = append(alternatives, pattern.String())
	}
	return "^(" + strings.Join(alternatives, "|") + ")$"
}
