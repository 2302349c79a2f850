// Another maker's plugin with an nvjpegenc. Like GStreamer's own, it may find no GPU and offer nothing.
#include <gst/gst.h>

#define PACKAGE "rival"

static void class_init(gpointer klass, gpointer data) {
  gst_element_class_set_static_metadata(klass, "The rival encoder", "Codec/Encoder/Image", "Does nothing", "A test");
}

static gboolean plugin_init(GstPlugin *plugin) {
  if (g_getenv("RIVAL_FINDS_NO_GPU")) return TRUE;
  GType type = g_type_register_static_simple(GST_TYPE_ELEMENT, "GstNvJpegEnc", sizeof(GstElementClass), class_init, sizeof(GstElement), NULL, 0);
  return gst_element_register(plugin, "nvjpegenc", GST_RANK_NONE, type);
}

GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, rival, "A rival", plugin_init, "1", "MIT/X11", PACKAGE, "none")
