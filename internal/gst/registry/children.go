package registry

// #include "stock.h"
import "C"

import (
	"fmt"
	"strings"

	"github.com/framepipe/framepipe/internal/property"
)

// DescribeChild describes a property of one of an installed element's pads or children, such as sink_1::xpos.
func DescribeChild(factory, path string) (property.Spec, error) {
	instance := C.fp_stock_make(cString(factory))
	if instance == nil {
		return property.Spec{}, ErrNotInstalled
	}
	defer C.gst_object_unref(C.gpointer(instance))
	last := strings.LastIndex(path, "::")
	childName, name := path[:last], path[last+len("::"):]
	child := C.fp_stock_child(instance, cString(childName))
	if child == nil {
		return property.Spec{}, fmt.Errorf("%s has no pad or child %q whose properties can be set; 'gst-inspect-1.0 %[1]s' lists those that it has", factory, childName)
	}
	defer C.g_object_unref(C.gpointer(child))
	native := C.fp_stock_find(child, cString(name))
	if native == nil {
		return property.Spec{}, fmt.Errorf("%s's %s has no property %q; 'gst-inspect-1.0 %[1]s' lists them", factory, childName, name)
	}
	spec, settable := stockSpec(factory, path, C.gpointer(child), native)
	if !settable || native.flags&C.G_PARAM_WRITABLE == 0 || native.flags&C.G_PARAM_CONSTRUCT_ONLY != 0 {
		return spec, fmt.Errorf("a config cannot set %s's %s; remove it", factory, path)
	}
	return spec, nil
}
