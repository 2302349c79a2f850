#include "gstx.h"

// Narrows a filter's own caps by the named fields of what lies beyond its other
// pad, and by the query's filter. Takes own.
GstCaps *fp_proxy_caps(GstPad *other, GstCaps *own, char **fields, GstCaps *filter) {
  GstCaps *beyond = gst_pad_peer_query_caps(other, NULL);
  if (gst_caps_get_size(beyond) > 0) {
    GstCaps *narrowed = gst_caps_new_empty();
    for (guint i = 0; i < gst_caps_get_size(beyond); i++) {
      GstCaps *option = gst_caps_copy(own);
      for (char **field = fields; *field; field++) {
        const GValue *value = gst_structure_get_value(gst_caps_get_structure(beyond, i), *field);
        if (value) gst_caps_set_value(option, *field, value);
      }
      narrowed = gst_caps_merge(narrowed, option);
    }
    gst_caps_take(&own, narrowed);
  }
  gst_caps_unref(beyond);
  if (filter) gst_caps_take(&own, gst_caps_intersect_full(filter, own, GST_CAPS_INTERSECT_FIRST));
  return own;
}

static gboolean leads_to_jpeg(GstPad *src, gpointer found) {
  GstCaps *caps = gst_pad_get_pad_template_caps(src);
  if (gst_caps_get_size(caps) > 0 && gst_structure_has_name(gst_caps_get_structure(caps, 0), "image/jpeg"))
    *(gboolean *)found = TRUE;
  else
    *(gboolean *)found = fp_feeds_jpeg_encoder(src);
  gst_caps_unref(caps);
  return *(gboolean *)found;
}

// Follows the stream through queues, tees, bins and filters. Caps cannot tell:
// jpegenc accepts any YUV, and writes it as if it were JPEG's.
gboolean fp_feeds_jpeg_encoder(GstPad *src) {
  gboolean found = FALSE;
  GstPad *sink = gst_pad_get_peer(src);
  if (sink) {
    gst_pad_forward(sink, leads_to_jpeg, &found);
    gst_object_unref(sink);
  }
  return found;
}

void fp_caps_set_string(GstCaps *caps, const char *field, const char *value) {
  if (value) gst_caps_set_simple(caps, field, G_TYPE_STRING, value, NULL);
}
