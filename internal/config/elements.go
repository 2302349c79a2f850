package config

import (
	"errors"
	"fmt"
	"slices"

	"github.com/framepipe/framepipe/internal/address"
	"github.com/framepipe/framepipe/internal/config/document"
	"github.com/framepipe/framepipe/internal/gst/registry"
	"github.com/framepipe/framepipe/internal/property"
)

// The two stages that are not written as an element and its properties.
const (
	Tee  = "tee"
	Caps = "caps"
)

// The help texts of those two stages.
const (
	TeeSummary  = "Sends every frame to each of its branches, which are lists of stages; it ends its own list"
	CapsSummary = "Allows only frames of a certain type, size or format, such as video/x-raw,format=RGB"
)

// FindElement returns what a word means as a stage. It looks in the catalog first,
// and starts GStreamer only if it has to look at the installed elements.
func FindElement(catalog []property.Element, name string) (property.Element, error) {
	for _, element := range catalog {
		if element.Name == name || element.Factory == name {
			return element, nil
		}
	}
	if name == Caps {
		return capsElement()
	}
	element, err := registry.Describe(name)
	if name == Tee {
		element.Summary = TeeSummary
	} else if writesFiles(element) {
		element = withTemplate(element)
	}
	if !errors.Is(err, registry.ErrNotInstalled) {
		return element, err
	}
	const missing = "its GStreamer plugin may be missing; 'pipeline elements --search WORD' finds those that are installed"
	if near, found := document.Nearest(name, elementNames(catalog)); found {
		if slices.ContainsFunc(catalog, func(e property.Element) bool { return e.Name == near }) {
			return element, fmt.Errorf("unknown element %q; did you mean %q?", name, near)
		}
		return element, fmt.Errorf("unknown element %q; did you mean %q? If not, %s", name, near, missing)
	}
	return element, fmt.Errorf("unknown element %q; %s", address.Redact(name), missing)
}

// elementNames lists every word that can be a stage, the catalog's first.
func elementNames(catalog []property.Element) (names []string) {
	for _, element := range catalog {
		names = append(names, element.Name)
	}
	names = append(names, Tee, Caps)
	for _, installed := range registry.Installed() {
		names = append(names, installed.Name)
	}
	return names
}

func capsElement() (property.Element, error) {
	element, err := registry.Describe("capsfilter")
	spec, _ := element.Property(Caps)
	spec.Help = "What may pass, in GStreamer's notation"
	element.Name, element.Summary, element.Properties, element.Unsettable = Caps, CapsSummary, []property.Spec{spec}, nil
	return element, err
}

// Settable returns the properties that a config may set.
func Settable(element property.Element) []property.Spec {
	return slices.DeleteFunc(slices.Clone(element.Properties), func(s property.Spec) bool { return s.Effect == property.PerInput })
}

func findProperty(element property.Element, name string) (property.Spec, error) {
	spec, found := element.Property(name)
	if spec.Effect == property.PerInput {
		return spec, fmt.Errorf("%s's %s comes from each input; list the file under inputs, or on the command line", element.Name, name)
	}
	if found {
		return spec, nil
	}
	if why, exists := element.Unsettable[name]; exists {
		return spec, fmt.Errorf("a config cannot set %s's %s: %s; remove it", element.Name, name, why)
	}
	var names []string
	for _, spec := range Settable(element) {
		names = append(names, spec.Name)
	}
	return spec, document.Unknown(element.Name+" property", name, names, "'pipeline elements "+element.Name+"' lists them")
}
