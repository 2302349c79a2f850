package element

import (
	"fmt"
	"strings"
	"sync"

	"github.com/go-gst/go-glib/glib"
	"github.com/go-gst/go-gst/gst"
	"github.com/go-gst/go-gst/gst/base"

	"github.com/framepipe/framepipe/internal/gst/media"
	"github.com/framepipe/framepipe/internal/gst/registry"
	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/property"
	"github.com/framepipe/framepipe/internal/scene/criteria"
	"github.com/framepipe/framepipe/internal/source"
	"github.com/framepipe/framepipe/internal/transform"
)

// Class defines an element whose settings are an S. Each time the element starts,
// a copy of its settings goes to whichever of the constructors is set.
type Class[S any] struct {
	// Title, Category and Summary are what gst-inspect shows. A Category with "Encoder" or "Scaler" also tells other stages
	// that the element is one.
	Name, Title, Category, Summary string
	// Advice is what 'pipeline bench' suggests when the element is the bottleneck.
	Advice string
	property.Table[S]

	// Caps returns what the pads take and give, most preferred first. The caps for the
	// default settings become the pad templates, so they must cover every setting.
	Caps func(S) (sink, src string)
	// CheckInput, if set, refuses frames that do not suit the settings.
	CheckInput func(settings S, incoming property.Media) error
	// Unchanged lists the caps fields that a filter passes through.
	Unchanged []string

	// SourceSettings is for a source that reads the pipeline's inputs, and the next three for elements that work through
	// the packages transform, scene and output. The rest of the program learns of an element through these.
	// They may be called with values that do not go together.
	SourceSettings    func(S) source.Settings
	TransformSettings func(S) transform.Settings
	Criteria          func(S) criteria.Settings
	OutputSettings    func(S) output.Settings

	NewSource func(*Instance, S) (Source, error)
	NewFilter func(*Instance, S) Filter
	NewSink   func(*Instance, S) (Sink, error)
	// NewWorker is for an element of another base class, which Base describes.
	NewWorker func(*Instance, S) Worker
	Base      glib.Extendable

	valueTypes []glib.Type
}

// Definition is a Class of any settings type.
type Definition interface {
	Describe() property.Element
	Register(*gst.Plugin) error
}

// Describe implements Definition.
func (c *Class[S]) Describe() property.Element {
	sink, src := c.Caps(c.Defaults)
	return property.Element{
		Name: c.Name, Summary: c.Summary, Advice: c.Advice, Factory: property.Prefix + c.Name, Category: c.Category,
		Takes: takenType(sink), Gives: media.Describe(src).Type, Properties: c.Specs(),
		Check: func(values []property.Value, incoming property.Media) error {
			settings := c.Apply(values)
			if err := c.Validate(settings); err != nil || c.CheckInput == nil || incoming.Type == property.AnyMedia {
				return err
			}
			return c.CheckInput(settings, incoming)
		},
		SourceSettings: fromValues(c, c.SourceSettings), TransformSettings: fromValues(c, c.TransformSettings), OutputSettings: fromValues(c, c.OutputSettings),
		Criteria: fromValues(c, c.Criteria),
		Media: func(values []property.Value) property.Media {
			_, src := c.Caps(c.Apply(values))
			return media.Describe(src)
		},
	}
}

// takenType is the media type of a sink pad's caps, or AnyMedia if they have several.
func takenType(caps string) string {
	first := media.Describe(caps).Type
	for option := range strings.SplitSeq(caps, ";") {
		if media.Describe(option).Type != first {
			return property.AnyMedia
		}
	}
	return first
}

// fromValues turns a function of the settings into one of property values. It keeps nil as nil.
func fromValues[S, T any](c *Class[S], view func(S) T) func([]property.Value) T {
	if view == nil {
		return nil
	}
	return func(values []property.Value) T { return view(c.Apply(values)) }
}

// registered holds each class's property.Element by its Factory.
var registered sync.Map

// Registered describes the element that a factory makes, if this process has registered its Class.
func Registered(factory string) (property.Element, bool) {
	found, _ := registered.Load(factory)
	described, ok := found.(property.Element)
	return described, ok
}

// Register offers the element from a plugin, or with nil in this process. The name with
// the prefix is always registered, and the plain one only if no other plugin has it.
func (c *Class[S]) Register(plugin *gst.Plugin) error {
	media.Init()
	registered.Store(property.Prefix+c.Name, c.Describe())
	parent := gst.ExtendsElement
	if c.NewSource != nil {
		parent = base.ExtendsBaseSrc
	} else if c.NewSink != nil {
		parent = base.ExtendsBaseSink
	} else if c.Base != nil {
		parent = c.Base
	}
	prototype := &object[S]{class: c}
	glib.RegisterGoType(typeName(c.Name), prototype, parent)
	names := []string{property.Prefix + c.Name}
	if !registry.TakenByAnother(c.Name) {
		names = append(names, c.Name)
	}
	for _, name := range names {
		if !gst.RegisterElement(plugin, name, gst.RankNone, prototype, parent) {
			return fmt.Errorf("GStreamer refused the element %s", name)
		}
	}
	return nil
}

func typeName(words ...string) string {
	name := "Framepipe"
	for _, word := range words {
		name += strings.ToUpper(word[:1]) + word[1:]
	}
	return name
}
