// Package property declares an element's properties once. The GObject specs, the
// checks on a config and the reference page are all made from that.
package property

import (
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/framepipe/framepipe/internal/address"
)

// Kind is the type of a property's value.
type Kind int

// The kinds.
const (
	KindInt Kind = iota
	KindEnum
	KindText
	KindBool
	// Only stock elements have these two.
	KindFloat
	KindFlags
)

// Effect is what a property has a bearing on.
type Effect int

const (
	// ChangesOutput is the default. Such a property is part of a pipeline's fingerprint.
	ChangesOutput Effect = iota
	// Tuning is for a property that changes how the work is done, but not what is written.
	Tuning
	// PerInput is for a property that the runner sets for each input, and a config cannot.
	PerInput
	// DecidesLive is for a property that can make a file a live input, and so cannot come from a table's row.
	DecidesLive
)

// Spec describes a property. Values are passed as text, as users write them.
type Spec struct {
	Name, Help string
	Kind       Kind
	Effect     Effect
	// MutablePlaying marks a property that can be set while its element plays.
	MutablePlaying bool
	// Min and Max bound a KindInt.
	Min, Max int
	// Choices are the values of a KindEnum, or the bits of a KindFlags.
	Choices []string
	// IsTemplate marks a KindText in which braces have a meaning.
	IsTemplate bool
	// IsList marks a value whose items are parted by commas.
	IsList bool
	// IsMap marks a value such as "a=b,c=d", which a config may write as a mapping.
	IsMap bool
	// Default is filled in by Table.Specs.
	Default string
	// Stock is set for a property of a stock element.
	Stock *Stock

	// validate, if set, checks a KindText.
	validate func(string) error
}

// Stock is what a stock element's property has beyond its Spec.
type Stock struct {
	// Min and Max bound a number, which need not fit an int.
	Min, Max string
	// Aliases has an entry for each of the Choices.
	Aliases []Alias
	// Form says how a KindText that is no plain string is written.
	Form string
	// Parse, if set, stands in for the Spec's.
	Parse func(string) (string, error)
}

// Alias is the other two ways to write a choice.
type Alias struct {
	Name   string
	Number int64
}

// BoolWords are false and true by turns, as YAML and gst-launch spell them.
var BoolWords = []string{"false", "true", "no", "yes", "off", "on", "0", "1"}

// Parse checks a value, and returns it as the element spells it.
func (s Spec) Parse(text string) (string, error) {
	if strings.ContainsRune(text, 0) {
		return "", fmt.Errorf("%s holds a NUL character", s.Name)
	}
	if s.Stock != nil && s.Stock.Parse != nil {
		return s.Stock.Parse(text)
	}
	switch s.Kind {
	case KindInt:
		n, err := strconv.Atoi(text)
		if err != nil || n < s.Min || n > s.Max {
			return "", fmt.Errorf("%s must be a whole number from %d to %d, not %q", s.Name, s.Min, s.Max, text)
		}
		return strconv.Itoa(n), nil
	case KindEnum:
		i := slices.IndexFunc(s.Choices, func(choice string) bool { return strings.EqualFold(choice, text) })
		if i < 0 {
			return "", fmt.Errorf("%s must be one of %s, not %q", s.Name, strings.Join(s.Choices, ", "), text)
		}
		return s.Choices[i], nil
	case KindBool:
		i := slices.Index(BoolWords, strings.ToLower(text))
		if i < 0 {
			return "", fmt.Errorf("%s must be true or false, not %q", s.Name, text)
		}
		return BoolWords[i%2], nil
	}
	if s.validate != nil {
		if err := s.validate(text); err != nil {
			return "", fmt.Errorf("%s: %w", s.Name, err)
		}
	}
	return text, nil
}

// Property ties a Spec to a field of an element's settings S.
type Property[S any] struct {
	Spec
	Get func(*S) string
	// Set takes a value as Parse returns it.
	Set func(*S, string)
}

// As returns the property with that effect.
func (p Property[S]) As(effect Effect) Property[S] {
	p.Effect = effect
	return p
}

// WhilePlaying returns the property as one that can be set in any state. Its element must be a filter that is an element.Adjustable.
func (p Property[S]) WhilePlaying() Property[S] {
	p.MutablePlaying = true
	return p
}

// Int declares a whole number from low to high.
func Int[S any](name, help string, low, high int, field func(*S) *int) Property[S] {
	return Property[S]{
		Spec{Name: name, Help: help, Kind: KindInt, Min: low, Max: high},
		func(s *S) string { return strconv.Itoa(*field(s)) },
		func(s *S, text string) { *field(s), _ = strconv.Atoi(text) },
	}
}

// Bool declares a switch.
func Bool[S any](name, help string, field func(*S) *bool) Property[S] {
	return Property[S]{
		Spec{Name: name, Help: help, Kind: KindBool},
		func(s *S) string { return strconv.FormatBool(*field(s)) },
		func(s *S, text string) { *field(s) = text == "true" },
	}
}

// Choice is one value of an enumeration, and its name.
type Choice[V comparable] struct {
	Name  string
	Value V
}

// Enum declares one of several named values.
func Enum[S any, V comparable](name, help string, choices []Choice[V], field func(*S) *V) Property[S] {
	names, values := make([]string, len(choices)), make([]V, len(choices))
	for i, choice := range choices {
		names[i], values[i] = choice.Name, choice.Value
	}
	return Property[S]{
		Spec{Name: name, Help: help, Kind: KindEnum, Choices: names},
		func(s *S) string { return names[slices.Index(values, *field(s))] },
		func(s *S, text string) { *field(s) = values[slices.Index(names, text)] },
	}
}

// Text declares a string, with an optional check.
func Text[S any](name, help string, validate func(string) error, field func(*S) *string) Property[S] {
	return Property[S]{
		Spec{Name: name, Help: help, Kind: KindText, validate: validate},
		func(s *S) string { return *field(s) },
		func(s *S, text string) { *field(s) = text },
	}
}

// Parses makes a Text's check of the function that reads it.
func Parses[T any](parse func(string) (T, error)) func(string) error {
	return func(text string) error {
		_, err := parse(text)
		return err
	}
}

// List declares a string of items parted by commas, which a config may give as a list.
func List[S any](name, help string, validate func(string) error, field func(*S) *string) Property[S] {
	p := Text(name, help, validate, field)
	p.IsList = true
	return p
}

// Map declares a Text of pairs, such as "a=b,c=d".
func Map[S any](name, help string, validate func(string) error, field func(*S) *string) Property[S] {
	p := Text(name, help, validate, field)
	p.IsMap = true
	return p
}

// Template declares a path with fields in braces.
func Template[S any](name, help string, validate func(string) error, field func(*S) *string) Property[S] {
	p := Text(name, help, validate, field)
	p.IsTemplate = true
	return p
}

// Bounds returns the least and the greatest value of a number.
func (s Spec) Bounds() (low, high string) {
	if s.Stock != nil {
		return s.Stock.Min, s.Stock.Max
	}
	return strconv.Itoa(s.Min), strconv.Itoa(s.Max)
}

// Redact returns a parsed value as it may be shown. Only text can be a secret.
func (s Spec) Redact(text string) string {
	if s.Kind != KindText {
		return text
	}
	return address.RedactProperty(s.Name, text)
}

// Same reports whether two parsed values mean the same. Parse leaves the text of
// rates, times and lists as it was written, so that 0.5 and 1/2 meet only here.
func (s Spec) Same(a, b string) bool {
	if a == b || s.validate == nil || s.IsTemplate {
		return a == b
	}
	return slices.EqualFunc(strings.Split(a, ","), strings.Split(b, ","), func(a, b string) bool {
		return plainest(a) == plainest(b)
	})
}

var (
	rational = regexp.MustCompile(`^(\d{0,18}\.?\d{1,18}|[1-9]\d{0,17}/[1-9]\d{0,17})$`)
	clock    = regexp.MustCompile(`^(\d{1,9}:){1,2}\d{1,2}(\.\d{1,18})?$`)
)

// plainest writes a number, or a time such as 1:30, as a fraction in lowest terms.
func plainest(item string) string {
	item = strings.TrimSpace(item)
	if !rational.MatchString(item) && !clock.MatchString(item) {
		return item
	}
	sum := new(big.Rat)
	for part := range strings.SplitSeq(item, ":") {
		number, _ := new(big.Rat).SetString(part)
		sum.Add(sum.Mul(sum, big.NewRat(60, 1)), number)
	}
	return sum.RatString()
}
