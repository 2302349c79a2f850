#include "_cgo_export.h"

// Never returns NULL, which would make splitmuxsink overwrite the last fragment.
static char *name_fragment(GstElement *sink, guint number, GstSample *first, gpointer namer) {
  char *path = fpNameFile((uintptr_t)namer, first ? gst_sample_get_buffer(first) : NULL, 0);
  return path ? path : g_strdup("");
}

static GstPadProbeReturn name_next_file(GstPad *pad, GstPadProbeInfo *info, gpointer namer) {
  GstBuffer *buffer = NULL;
  if (info->type & GST_PAD_PROBE_TYPE_BUFFER)
    buffer = info->data;
  else if (info->type & GST_PAD_PROBE_TYPE_BUFFER_LIST)
    buffer = gst_buffer_list_length(info->data) ? gst_buffer_list_get(info->data, 0) : NULL;
  else if (GST_EVENT_TYPE(info->data) != GST_EVENT_EOS && GST_EVENT_TYPE(info->data) != GST_EVENT_CUSTOM_DOWNSTREAM)
    return GST_PAD_PROBE_OK;  // multifilesink opens a file for no other event

  GstElement *sink = GST_PAD_PARENT(pad);
  int index = 0;
  if (g_object_class_find_property(G_OBJECT_GET_CLASS(sink), "index")) g_object_get(sink, "index", &index, NULL);
  char *location = fpNameFile((uintptr_t)namer, buffer, index);
  if (!location) return GST_PAD_PROBE_DROP;
  if (*location) g_object_set(sink, "location", location, NULL);
  g_free(location);
  return GST_PAD_PROBE_OK;
}

void fp_name_files(GstElement *sink, uintptr_t namer) {
  if (g_signal_lookup("format-location-full", G_OBJECT_TYPE(sink)))
    g_signal_connect(sink, "format-location-full", G_CALLBACK(name_fragment), (gpointer)namer);
  else
    gst_pad_add_probe(sink->sinkpads->data, GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM, name_next_file, (gpointer)namer, NULL);
}
