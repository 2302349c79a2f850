package element

// #include "debug.h"
import "C"

import (
	"fmt"
	"strings"
	"unsafe"
)

// addDebugCategory names a class's category after the element, as in GST_DEBUG=colorconv:5.
func (c *Class[S]) addDebugCategory(class unsafe.Pointer) {
	C.fp_debug_class_init(C.gpointer(class), cString(c.Name), cString(c.Title))
}

func (e *Instance) logPads() { C.fp_debug_pads(e.self) }

// Debugf writes a line to the element's debug category. Its arguments must hold no secret. They
// may be allocated even if the category is off, so it is not for each frame: the pads log those.
func (e *Instance) Debugf(format string, arguments ...any) {
	e.logf(C.GST_LEVEL_DEBUG, format, arguments...)
}

func (e *Instance) logf(level C.GstDebugLevel, format string, arguments ...any) {
	if C.fp_debug_is_on(e.self, level) != 0 {
		C.fp_debug(e.self, level, cString(fmt.Sprintf(format, arguments...)))
	}
}

// logSettings lists the properties that are not at their defaults.
func (o *object[S]) logSettings(what string, settings *S) {
	if C.fp_debug_is_on(o.self, C.GST_LEVEL_INFO) == 0 {
		return
	}
	var values []string
	for _, p := range o.class.Properties {
		if text := p.Get(settings); text != p.Get(&o.class.Defaults) {
			values = append(values, fmt.Sprintf("%s=%q", p.Name, p.Redact(text)))
		}
	}
	if values == nil {
		values = []string{"the defaults"}
	}
	o.logf(C.GST_LEVEL_INFO, "%s %s", what, strings.Join(values, " "))
}
