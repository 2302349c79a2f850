package gstx

// #include "gstx.h"
import "C"

import (
	"sync"
	"unsafe"

	"github.com/go-gst/go-glib/glib"
	"github.com/go-gst/go-gst/gst"
)

// instance is the Go side of one element.
type instance[S any] struct {
	Element
	class *Class[S]

	settingsLock sync.Mutex
	settings     S
}

// lifecycle is an instance, whatever its settings.
type lifecycle interface {
	element() *Element
	start() error
	caps() (sink, src string, unchanged []string)
}

func instanceOf[T any](object *T) lifecycle {
	return glib.FromObjectUnsafePrivate(unsafe.Pointer(object)).(lifecycle)
}

func (i *instance[S]) withSettings(use func(*S)) {
	i.settingsLock.Lock()
	defer i.settingsLock.Unlock()
	use(&i.settings)
}

func (i *instance[S]) snapshot() (settings S) {
	i.withSettings(func(s *S) { settings = *s })
	return settings
}

func (i *instance[S]) New() glib.GoObjectSubclass {
	return &instance[S]{class: i.class, settings: i.class.Defaults}
}

func (i *instance[S]) ClassInit(object *glib.ObjectClass) {
	c, class := i.class, gst.ToElementClass(object)
	class.SetMetadata(c.Title, c.Category, c.Summary, "The framepipe authors")
	sink, src := c.Caps(c.Defaults)
	if c.role() != roleSource {
		class.AddPadTemplate(gst.NewPadTemplate("sink", gst.PadDirectionSink, gst.PadPresenceAlways, gst.NewCapsFromString(sink)))
	}
	if c.role() != roleSink {
		class.AddPadTemplate(gst.NewPadTemplate("src", gst.PadDirectionSource, gst.PadPresenceAlways, gst.NewCapsFromString(src)))
	}
	var specs []*glib.ParamSpec
	for _, declared := range c.Specs() {
		spec := newParamSpec(c.Name, declared)
		specs, c.valueTypes = append(specs, spec), append(c.valueTypes, spec.ValueType())
	}
	object.InstallProperties(specs)

	switch c.role() {
	case roleSource:
		C.fp_source_class_init((*C.GstBaseSrcClass)(object.Unsafe()))
	case roleFilter:
		C.fp_filter_class_init((*C.GstElementClass)(object.Unsafe()))
	case roleSink:
		C.fp_sink_class_init((*C.GstBaseSinkClass)(object.Unsafe()))
	}
}

func (i *instance[S]) InstanceInit(object *glib.Object) {
	i.self = (*C.GstElement)(object.Unsafe())
	switch i.class.role() {
	case roleSource:
		i.initSource()
	case roleFilter:
		i.initFilter()
	case roleSink:
		i.initSink()
	}
}

func (i *instance[S]) SetProperty(_ *glib.Object, id uint, value *glib.Value) {
	p := i.class.Properties[id]
	i.withSettings(func(s *S) { p.Set(s, valueText(p.Spec, value)) })
}

func (i *instance[S]) GetProperty(_ *glib.Object, id uint) *glib.Value {
	p, settings := i.class.Properties[id], i.snapshot()
	return newValue(p.Spec, i.class.valueTypes[id], p.Get(&settings))
}

func (i *instance[S]) element() *Element { return &i.Element }

func (i *instance[S]) caps() (sink, src string, unchanged []string) {
	sink, src = i.class.Caps(i.snapshot())
	return sink, src, i.class.Unchanged
}

func (i *instance[S]) start() error {
	c, e, settings := i.class, &i.Element, i.snapshot()
	if err := c.Validate(settings); err != nil {
		return err
	}
	switch c.role() {
	case roleSource:
		source, err := c.NewSource(e, settings)
		if err != nil {
			return err
		}
		e.gauge.sourceStarted(source)
		e.source.Store(newRunningSource(source))
	case roleFilter:
		e.filter.Store(newRunningFilter(e, c.NewFilter(e, settings)))
	case roleSink:
		sink, err := c.NewSink(e, settings)
		if err != nil {
			return err
		}
		e.sink.Store(&sink)
	}
	return nil
}
