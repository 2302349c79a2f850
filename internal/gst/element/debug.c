#include "debug.h"

#define CATEGORY g_quark_from_static_string("framepipe-debug")

static GstDebugCategory *category_of(gpointer element) { return g_type_get_qdata(G_OBJECT_TYPE(element), CATEGORY); }

void fp_debug_class_init(gpointer klass, const char *name, const char *description) {
  GstDebugCategory *category = NULL;
  GST_DEBUG_CATEGORY_INIT(category, name, 0, description);
  g_type_set_qdata(G_TYPE_FROM_CLASS(klass), CATEGORY, category);
}

static void log_caps(GstPad *pad, GParamSpec *property, GstDebugCategory *category) {
  GstCaps *caps = gst_pad_get_current_caps(pad);
  if (caps) GST_CAT_INFO_OBJECT(category, pad, "caps: %" GST_PTR_FORMAT, caps);
  gst_clear_caps(&caps);
}

static GstPadProbeReturn log_buffer(GstPad *pad, GstPadProbeInfo *info, gpointer category) {
  GST_CAT_LOG_OBJECT((GstDebugCategory *)category, pad, "%" GST_PTR_FORMAT, GST_PAD_PROBE_INFO_BUFFER(info));
  return GST_PAD_PROBE_OK;
}

static gboolean watch_pad(GstElement *element, GstPad *pad, gpointer category) {
  g_signal_connect(pad, "notify::caps", G_CALLBACK(log_caps), category);
  gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, log_buffer, category, NULL);
  return TRUE;
}

void fp_debug_pads(GstElement *element) { gst_element_foreach_pad(element, watch_pad, category_of(element)); }

gboolean fp_debug_is_on(GstElement *element, GstDebugLevel level) {
  return level <= _gst_debug_min && level <= gst_debug_category_get_threshold(category_of(element));
}

void fp_debug(GstElement *element, GstDebugLevel level, const char *text) {
  gst_debug_log(category_of(element), level, "framepipe", "", 0, G_OBJECT(element), "%s", text);
}
