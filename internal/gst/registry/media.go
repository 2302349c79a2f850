package registry

// #include "stock.h"
import "C"

import (
	"regexp"
	"slices"

	"github.com/framepipe/framepipe/internal/property"
)

// padTypes returns the media types of all of an element's pad templates, and its rank.
func padTypes(name string) (takes, gives []string, rank int) {
	factory := C.gst_element_factory_find(cString(name))
	if factory == nil {
		return nil, nil, 0
	}
	defer C.gst_object_unref(C.gpointer(factory))
	for item := C.gst_element_factory_get_static_pad_templates(factory); item != nil; item = item.next {
		template := (*C.GstStaticPadTemplate)(item.data)
		caps := C.gst_static_pad_template_get_caps(template)
		types := mediaTypes(caps)
		if types == nil { // the pad is there, and its caps depend on the host
			types = []string{property.AnyMedia}
		}
		if template.direction == C.GST_PAD_SINK {
			takes = append(takes, types...)
		} else {
			gives = append(gives, types...)
		}
	}
	return takes, gives, int(C.gst_plugin_feature_get_rank((*C.GstPluginFeature)(C.gpointer(factory))))
}

// mediaTypes takes over the caps, which may be nil.
func mediaTypes(caps *C.GstCaps) (types []string) {
	if caps == nil {
		return nil
	}
	defer C.gst_caps_unref(caps)
	if C.gst_caps_is_any(caps) != 0 {
		return []string{property.AnyMedia}
	}
	for i := range C.gst_caps_get_size(caps) {
		types = append(types, C.GoString(C.gst_structure_get_name(C.gst_caps_get_structure(caps, i))))
	}
	return types
}

func single(types []string) string {
	if len(types) == 0 {
		return ""
	}
	if slices.ContainsFunc(types, func(other string) bool { return other != types[0] }) {
		return property.AnyMedia
	}
	return types[0]
}

// MediaTypeOf returns the media type of checked caps: AnyMedia if they allow more
// than one, and nothing if they are empty.
func MediaTypeOf(caps string) string {
	Init()
	return single(mediaTypes(C.gst_caps_from_string(cString(caps))))
}

var codecCategory = regexp.MustCompile(`Decoder|Encoder|Depayloader|Payloader`)

// CodecBetween names the installed element of the highest rank that makes one media
// type of another, or nothing.
func CodecBetween(from, to string) (name string) {
	best := -1
	for _, l := range Installed() {
		if !codecCategory.MatchString(l.Category) {
			continue
		}
		if takes, gives, rank := padTypes(l.Name); rank > best && slices.Contains(takes, from) && slices.Contains(gives, to) {
			name, best = l.Name, rank
		}
	}
	return name
}
