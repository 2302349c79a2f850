package element

// #include "element.h"
import "C"

import (
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/go-gst/go-glib/glib"
	"github.com/go-gst/go-gst/gst"

	"github.com/framepipe/framepipe/internal/property"
)

// object is the Go side of one GObject of a Class.
type object[S any] struct {
	Instance
	objectSettings[S]
	class *Class[S]
}

// anyObject is an object of any settings type.
type anyObject interface {
	instance() *Instance
	start() error
	endUse()
	send()
	hasChanged() bool
	adjust(filter Filter, negotiate func() error) bool
	caps() (sink, src string, unchanged []string)
}

func objectOf[T any](native *T) anyObject {
	return glib.FromObjectUnsafePrivate(unsafe.Pointer(native)).(anyObject)
}

func instanceOf[T any](native *T) *Instance { return objectOf(native).instance() }

func (o *object[S]) New() glib.GoObjectSubclass {
	return &object[S]{class: o.class, objectSettings: objectSettings[S]{asSet: o.class.Defaults}}
}

func (o *object[S]) ClassInit(native *glib.ObjectClass) {
	c, class := o.class, gst.ToElementClass(native)
	class.SetMetadata(c.Title, c.Category, c.Summary, "The framepipe authors")
	sink, src := c.Caps(c.Defaults)
	if c.NewSource == nil {
		class.AddPadTemplate(gst.NewPadTemplate("sink", gst.PadDirectionSink, gst.PadPresenceAlways, gst.NewCapsFromString(sink)))
	}
	if c.NewSink == nil {
		class.AddPadTemplate(gst.NewPadTemplate("src", gst.PadDirectionSource, gst.PadPresenceAlways, gst.NewCapsFromString(src)))
	}
	var specs []*glib.ParamSpec
	for _, declared := range c.Specs() {
		spec := newParamSpec(c.Name, declared)
		specs, c.valueTypes = append(specs, spec), append(c.valueTypes, spec.ValueType())
	}
	native.InstallProperties(specs)
	sendOnNotify(native.Unsafe())
	c.addDebugCategory(native.Unsafe())

	switch {
	case c.NewSource != nil:
		C.fp_source_class_init((*C.GstBaseSrcClass)(native.Unsafe()))
	case c.NewFilter != nil:
		C.fp_filter_class_init((*C.GstElementClass)(native.Unsafe()))
	case c.NewSink != nil:
		C.fp_sink_class_init((*C.GstBaseSinkClass)(native.Unsafe()))
	}
}

func (o *object[S]) InstanceInit(native *glib.Object) {
	o.self, o.meter = (*C.GstElement)(native.Unsafe()), noMeter{}
	switch c := o.class; {
	case c.NewSource != nil:
		o.initSource()
	case c.NewFilter != nil:
		o.initFilter()
	case c.NewSink != nil:
		o.initSink()
	default:
		o.findPads()
	}
	o.logPads()
}

func (o *object[S]) instance() *Instance { return &o.Instance }

func (o *object[S]) caps() (sink, src string, unchanged []string) {
	sink, src = o.class.Caps(o.current())
	return sink, src, o.class.Unchanged
}

func (o *object[S]) start() error {
	settings := o.beginUse()
	o.logSettings("starting with", settings)
	err := o.open(*settings)
	if err != nil {
		o.endUse()
	}
	return err
}

func (o *object[S]) open(settings S) error {
	c, e := o.class, &o.Instance
	if err := c.Validate(settings); err != nil {
		return err
	}
	switch {
	case c.NewSource != nil:
		source, err := c.NewSource(e, settings)
		if err != nil {
			return err
		}
		e.meter.SourceStarted(source)
		e.runSource(source)
	case c.NewFilter != nil:
		filter := c.NewFilter(e, settings)
		filter.NewInput()
		e.filter.Store(&runningFilter{Filter: filter, element: e, object: o, work: newOrderedWork(e.meter)})
	case c.NewSink != nil:
		sink, err := c.NewSink(e, settings)
		if err != nil {
			return err
		}
		e.sink.Store(&sink)
	default:
		e.worker.Store(new(c.NewWorker(e, settings)))
	}
	return nil
}

func newParamSpec(element string, s property.Spec) *glib.ParamSpec {
	paramFlags := glib.ParameterReadWrite | C.GST_PARAM_MUTABLE_READY
	if s.MutablePlaying {
		paramFlags = glib.ParameterReadWrite | C.GST_PARAM_MUTABLE_PLAYING
	}
	switch s.Kind {
	case property.KindInt:
		initial, _ := strconv.Atoi(s.Default)
		return glib.NewIntParam(s.Name, s.Name, s.Help, s.Min, s.Max, initial, paramFlags)
	case property.KindEnum:
		spec := C.g_param_spec_enum(cString(s.Name), cString(s.Name), cString(s.Help), registerEnum(element, s),
			C.gint(slices.Index(s.Choices, s.Default)), C.GParamFlags(paramFlags))
		return glib.ToParamSpec(unsafe.Pointer(spec))
	case property.KindBool:
		return glib.NewBoolParam(s.Name, s.Name, s.Help, s.Default == "true", paramFlags)
	default:
		return glib.NewStringParam(s.Name, s.Name, s.Help, &s.Default, paramFlags)
	}
}

// registerEnum makes an enum type, whose table GLib never frees. GStreamer accepts a value's
// name as well as its nick, so the name is the nick in lower case.
func registerEnum(element string, s property.Spec) C.GType {
	count := len(s.Choices) + 1
	values := unsafe.Slice((*C.GEnumValue)(C.calloc(C.size_t(count), C.sizeof_GEnumValue)), count)
	for i, choice := range s.Choices {
		values[i] = C.GEnumValue{value: C.gint(i), value_name: C.CString(strings.ToLower(choice)), value_nick: C.CString(choice)}
	}
	return C.g_enum_register_static(cString(typeName(element, s.Name)), &values[0])
}

// valueText returns a value as property.Spec.Parse spells it. GStreamer would quote a string.
func valueText(s property.Spec, value *glib.Value) string {
	native := (*C.GValue)(value.Unsafe())
	if s.Kind == property.KindText {
		return C.GoString(C.g_value_get_string(native))
	}
	return takeString(C.gst_value_serialize(native))
}

func newValue(s property.Spec, valueType glib.Type, text string) *glib.Value {
	value, _ := glib.ValueInit(valueType)
	if s.Kind == property.KindText {
		value.SetString(text)
	} else {
		C.gst_value_deserialize((*C.GValue)(value.Unsafe()), cString(text))
	}
	return value
}
