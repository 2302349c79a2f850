// Package launch reads gst-launch's descriptions of pipelines, and quotes values for them.
//
// It knows only their syntax, and makes no element. A ${reference} stays in its value as it is
// written, so that what it stands for is never read as a part of the description.
package launch

import "fmt"

// The elements that the syntax itself stands for, or that shape the result.
const (
	// Caps is the factory of a filter between two links, and the name of its one property.
	Caps  = "caps"
	tee   = "tee"
	queue = "queue"
)

// Element is one element of a description.
type Element struct {
	Factory string
	// At is the offset in the description at which it is written.
	At         int
	Properties []Property
	// Links are those that feed it, in the order in which they are written.
	Links []Link
	// Branches are set for a tee whose branches are chains, or trees of tees, that nothing else feeds.
	Branches [][]Element
}

// Property is an assignment, without its quotes and backslashes. A ${ that is plain text becomes $${.
type Property struct {
	Name, Value string
	At, ValueAt int
}

// Link is a link to an element from an earlier one of its list.
type Link struct {
	// Back is how many places earlier that is. The first element of a branch is one place after its tee.
	Back int
	// FromPad and ToPad name the pads, or are empty to take any that fits.
	FromPad, ToPad string
}

// Value returns what a property is last set to.
func (e *Element) Value(name string) (value string, isSet bool) {
	for _, p := range e.Properties {
		if p.Name == name {
			value, isSet = p.Value, true
		}
	}
	return value, isSet
}

// Error is a mistake at an offset in a description. It quotes no value, which may be a secret.
type Error struct {
	At   int
	Text string
}

func (e *Error) Error() string { return e.Text }

func errorAt(at int, format string, arguments ...any) *Error {
	return &Error{at, fmt.Sprintf(format, arguments...)}
}

// MaxSize is the most bytes that a description may have.
const MaxSize = 256 << 10

// Parse returns a description's elements, each after those that feed it. Of the elements that
// nothing feeds, those for which leads holds come first. There may be at most limit elements.
func Parse(text string, limit int, leads func(*Element) bool) ([]Element, *Error) {
	if len(text) > MaxSize {
		return nil, errorAt(0, "a description may have at most %d KB; split it into several pipelines", MaxSize>>10)
	}
	p := &parser{scanner: scanner{text: text}, limit: limit}
	if err := p.parse(); err != nil {
		return nil, err
	}
	if err := p.connect(); err != nil {
		return nil, err
	}
	return arrange(p.nodes, leads)
}
