package registry

// #include "stock.h"
import "C"

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/framepipe/framepipe/internal/property"
)

// Listing is what the registry says of an element, without loading its plugin.
type Listing struct{ Name, Category, Summary string }

// Installed lists the installed elements by name, as they were at the first call.
var Installed = sync.OnceValue(func() (all []Listing) {
	Init()
	factories := C.gst_registry_get_feature_list(C.gst_registry_get(), C.gst_element_factory_get_type())
	defer C.gst_plugin_feature_list_free(factories)
	for item := factories; item != nil; item = item.next {
		if C.gst_plugin_feature_get_plugin_name((*C.GstPluginFeature)(item.data)) == nil {
			continue // registered by this process
		}
		metadata := func(key string) string {
			return oneLine(C.gst_element_factory_get_metadata((*C.GstElementFactory)(item.data), cString(key)))
		}
		all = append(all, Listing{C.GoString((*C.GstObject)(item.data).name), metadata("klass"), metadata("description")})
	}
	slices.SortFunc(all, func(a, b Listing) int { return cmp.Compare(a.Name, b.Name) })
	return all
})

func oneLine(text *C.gchar) string { return strings.Join(strings.Fields(C.GoString(text)), " ") }

// ErrNotInstalled is Describe's error for a name that no element has.
var ErrNotInstalled = errors.New("no such element is installed")

// describers has a function for each installed element, which describes it once.
var describers = sync.OnceValue(func() map[string]func() (property.Element, error) {
	byName := map[string]func() (property.Element, error){}
	for _, l := range Installed() {
		byName[l.Name] = sync.OnceValues(func() (property.Element, error) { return describeStock(l) })
	}
	return byName
})

// Describe describes an installed element. It loads the plugin and makes one instance,
// the first time. Callers share the result's slices, and must not change them.
func Describe(name string) (property.Element, error) {
	if describe, found := describers()[name]; found {
		return describe()
	}
	return property.Element{}, ErrNotInstalled
}

func describeStock(l Listing) (property.Element, error) {
	instance := C.fp_stock_make(cString(l.Name))
	if instance == nil {
		return property.Element{}, fmt.Errorf("%s is installed but cannot be loaded; 'gst-inspect-1.0 %[1]s' may say why", l.Name)
	}
	defer C.gst_object_unref(C.gpointer(instance))
	element := property.Element{
		Name: l.Name, Summary: l.Summary, Stock: true, Factory: l.Name, Category: l.Category,
		Unsettable: map[string]string{},
		Check:      func([]property.Value, property.Media) error { return nil },
	}
	takes, gives, _ := padTypes(l.Name)
	element.Takes, element.Gives = single(takes), single(gives)

	var count C.guint
	specs := C.g_object_class_list_properties(C.fp_stock_class(instance), &count)
	defer C.g_free(C.gpointer(specs))
	for _, native := range unsafe.Slice(specs, count) {
		switch name := C.GoString(native.name); {
		case name == "name": // the stage's
		case native.flags&C.G_PARAM_WRITABLE == 0:
			element.Unsettable[name] = "it can only be read"
		case native.flags&C.G_PARAM_CONSTRUCT_ONLY != 0:
			element.Unsettable[name] = "only the program that makes the element can give it"
		default:
			if spec, settable := stockSpec(l.Name, name, C.gpointer(instance), native); settable {
				element.Properties = append(element.Properties, spec)
			} else {
				element.Unsettable[name] = "it takes a " + C.GoString(C.fp_stock_type_name(native)) + ", which cannot be written as text"
			}
		}
	}
	slices.SortFunc(element.Properties, func(a, b property.Spec) int { return cmp.Compare(a.Name, b.Name) })
	return element, nil
}
