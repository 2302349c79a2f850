package element

// #include "element.h"
import "C"

import (
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/go-gst/go-glib/glib"

	"github.com/framepipe/framepipe/internal/property"
)

const paramFlags = glib.ParameterReadWrite | C.GST_PARAM_MUTABLE_READY

func newParamSpec(element string, s property.Spec) *glib.ParamSpec {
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
	value, err := glib.ValueInit(valueType)
	if err != nil {
		return nil
	}
	if s.Kind == property.KindText {
		value.SetString(text)
	} else {
		C.gst_value_deserialize((*C.GValue)(value.Unsafe()), cString(text))
	}
	return value
}
