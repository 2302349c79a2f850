// Package preview has what a dry run and a contact sheet share. Both play a few frames
// through a config whose sinks have been replaced, so that nothing is written.
package preview

import (
	"slices"
	"strconv"
	"strings"

	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/gst/element"
	"github.com/framepipe/framepipe/internal/gst/media"
	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/property"
)

// Spread returns at most so many items: the middle one of each of that many equal parts.
func Spread[T any](all []T, most int) []T {
	if len(all) <= most {
		return all
	}
	some := make([]T, most)
	for i := range some {
		some[i] = all[(2*i+1)*len(all)/(2*most)]
	}
	return some
}

// keepFrames are the stock elements that are known to give one frame for each that they get.
var keepFrames = []string{config.Tee, "capsfilter", "identity", "queue", "videoconvert", "videoscale", "videoflip", "videocrop"}

// Selector returns the first stage that may give other frames than the source's, or nil.
func Selector(p *config.Pipeline) *config.Stage {
	for stage := range p.All() {
		if Selects(stage) {
			return stage
		}
	}
	return nil
}

// Selects reports whether a stage may drop frames. A stock one may also add some.
func Selects(s *config.Stage) bool {
	return !s.Decodes() && !s.IsSink() && !Packs(s) && s.Element.TransformSettings == nil && !slices.Contains(keepFrames, s.Element.Factory)
}

// Packs reports whether a stage makes or needs something other than pictures.
func Packs(stage *config.Stage) bool {
	if stage.Element.Factory == "capsfilter" {
		return !strings.HasPrefix(stage.Value(config.Caps), media.RawVideo)
	}
	return slices.ContainsFunc([]string{"Encoder", "Parser", "Muxer", "Payloader"}, func(kind string) bool { return strings.Contains(stage.Element.Category, kind) })
}

// Thin makes a pipeline's source give at most so many of the frames that it chooses, evenly spread, or else one whole clip.
// It returns the limit, which is 0 if it could set none.
func Thin(p *config.Pipeline, most int) int {
	const name = "max-frames"
	for stage := range p.All() { // Thinned frames have no rate, which a stock element may need.
		if stage.Element.Stock && !stage.IsSink() && (!slices.Contains(keepFrames, stage.Element.Factory) || strings.Contains(stage.Value(config.Caps), "framerate")) {
			return 0
		}
	}
	source := &p.Stages[0]
	spec := source.Source().Sample
	if source.Written(name) != source.Value(name) || source.Written("clip-length") != source.Value("clip-length") { // a row sets it
		return 0
	}
	if most = max(most, spec.ClipLength); spec.MaxFrames == 0 || spec.MaxFrames > most {
		source.Values = append(slices.Clip(source.Values), property.Value{Name: name, Text: strconv.Itoa(most)})
	}
	return most
}

// NewStage returns a stage of one of framepipe's elements, which must be registered, or of a stock one.
func NewStage(name, elementName string, values ...property.Value) (config.Stage, error) {
	described, ours := element.Registered(property.Prefix + elementName)
	var err error
	if !ours {
		described, err = config.FindElement(nil, elementName)
	}
	return config.Stage{Name: name, Element: described, Values: values}, err
}

// Replace puts another element in a stage's place, under the same name and behind the first of the same links.
func Replace(stage *config.Stage, elementName string, values ...property.Value) error {
	other, err := NewStage(stage.Name, elementName, values...)
	other.Place = stage.Place
	if stage.Links != nil {
		other.Links = []config.Link{{Back: stage.Links[0].Back, FromPad: stage.Links[0].FromPad}}
	}
	*stage = other
	return err
}

// ToReceiver is the value with which a framesink hands its frames over, and writes none.
var ToReceiver = property.Value{Name: "location", Text: output.StdoutPath}
