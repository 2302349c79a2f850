// Each class has a debug category of its own.
#include <gst/gst.h>

void fp_debug_class_init(gpointer klass, const char *name, const char *description);
// Logs the caps and the buffers on the element's pads.
void fp_debug_pads(GstElement *element);
gboolean fp_debug_is_on(GstElement *element, GstDebugLevel level);
void fp_debug(GstElement *element, GstDebugLevel level, const char *text);
