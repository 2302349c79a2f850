package helper

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/framepipe/framepipe/internal/config/document"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/property"
	"github.com/framepipe/framepipe/internal/scene/criteria"
	"github.com/framepipe/framepipe/internal/source"
	"github.com/framepipe/framepipe/internal/transform"
)

// settings are what a request's properties say to the source, the selector and the converter.
type settings struct {
	source    source.Settings
	transform transform.Settings
	// criteria is nil unless a property of frameselect's own is given.
	criteria *criteria.Settings
	// device is where the frames are wanted.
	device device
}

// parseSettings gives each property to those of the three elements that have it, so it means what it does in a config.
func parseSettings(catalog []property.Element, given []property.Value) (s settings, err error) {
	if s.device, given, err = takeDevice(given); err != nil {
		return s, mistake{err}
	}
	var names []string
	for _, element := range catalog {
		if element.SourceSettings == nil && element.Criteria == nil && element.TransformSettings == nil {
			continue
		}
		var values []property.Value
		for _, spec := range element.Properties {
			if spec.Name == property.SourceLocation {
				continue
			}
			name := strings.ReplaceAll(spec.Name, "-", "_")
			names = append(names, name)
			if i := slices.IndexFunc(given, func(v property.Value) bool { return v.Name == name }); i >= 0 {
				text, err := spec.Parse(given[i].Text)
				if err != nil {
					return s, mistake{err}
				}
				values = append(values, property.Value{Name: spec.Name, Text: text})
			}
		}
		if err := element.Check(values, property.Media{Type: property.AnyMedia}); err != nil {
			return s, mistake{err}
		} else if element.SourceSettings != nil {
			s.source = element.SourceSettings(values)
		} else if element.TransformSettings != nil {
			s.transform = element.TransformSettings(values)
		} else if slices.ContainsFunc(values, isOwn) {
			s.criteria = new(element.Criteria(values))
		}
	}
	for _, value := range given {
		if !slices.Contains(names, value.Name) {
			return s, mistake{document.Unknown("option", value.Name, names, "'pipeline elements nvdecsrc frameselect colorconv' lists them")}
		}
	}
	// Frames are stacked, so they keep one shape, as in an array that the runner writes.
	s.transform.OneShape = true
	if format := cmp.Or(s.transform.Format, frame.RGB); format != frame.Gray16 && !slices.Contains(frame.Uint8.Formats(), format) {
		return s, mistake{fmt.Errorf("format %s does not make an array; use RGB, BGR, RGBP, GRAY8 or GRAY16", format)}
	}
	return s, nil
}

// isOwn reports whether a property is not one of those that all the elements share.
func isOwn(v property.Value) bool {
	return v.Name != property.BackendChoice && v.Name != property.BackendDevice
}

// takeDevice reads the property device as PyTorch spells it. "cuda:1" also leaves the frames on the GPU that 1 chooses.
func takeDevice(given []property.Value) (_ device, rest []property.Value, _ error) {
	i := slices.IndexFunc(given, func(v property.Value) bool { return v.Name == property.BackendDevice })
	if i < 0 {
		return host, given, nil
	}
	text, rest := given[i].Text, slices.Delete(slices.Clone(given), i, i+1)
	number, onGPU := strings.CutPrefix(text, "cuda:")
	ordinal, err := strconv.ParseUint(number, 10, 16)
	switch {
	case text == "cpu":
		return host, rest, nil
	case err != nil:
		return host, nil, fmt.Errorf(`device is %q, but must be "cpu", "cuda" or one such as "cuda:1"`, text)
	case !onGPU:
		return host, given, nil
	}
	if err := checkGPU(int(ordinal)); err != nil {
		return host, nil, fmt.Errorf("device is %s, but %w", text, err)
	}
	return device(ordinal), append(rest, property.Value{Name: property.BackendDevice, Text: number}), nil
}

var errLive = mistake{errors.New("a live input has no frames to index; read it with framepipe.run")}
