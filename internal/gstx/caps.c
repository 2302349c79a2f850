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

typedef struct {
  // altered is set past an element that may change or drop the colour tags.
  gboolean altered, found;
} Search;

static gboolean search_from(GstPad *src, gboolean altered);

static gboolean gives(GstCaps *caps, const char *media_type) {
  for (guint i = 0; i < gst_caps_get_size(caps); i++)
    if (gst_structure_has_name(gst_caps_get_structure(caps, i), media_type)) return TRUE;
  return FALSE;
}

static gboolean search_through(GstPad *src, gpointer data) {
  Search *search = data;
  const char *element = G_OBJECT_TYPE_NAME(GST_OBJECT_PARENT(src));
  GstCaps *caps = gst_pad_get_pad_template_caps(src);
  if (gst_caps_is_any(caps) || gives(caps, "video/x-raw")) {
    gboolean passive = GST_PAD_IS_PROXY_CAPS(src) || GST_IS_PROXY_PAD(src) || g_str_equal(element, "GstCapsFilter");
    search->found = search_from(src, search->altered || !passive);
  } else if (gives(caps, "image/jpeg")) {
    // Our own encoder goes by the tags, so JPEG's YUV is safe only if they arrive.
    search->found = !search->altered || !g_str_has_prefix(element, "Framepipe");
  }
  gst_caps_unref(caps);
  return search->found;
}

static gboolean search_from(GstPad *src, gboolean altered) {
  Search search = {altered, FALSE};
  GstPad *sink = gst_pad_get_peer(src);
  if (sink) {
    gst_pad_forward(sink, search_through, &search);
    gst_object_unref(sink);
  }
  return search.found;
}

// Follows the raw video downstream. Caps cannot tell: jpegenc accepts any YUV, and
// writes it as if it were JPEG's.
gboolean fp_feeds_jpeg_encoder(GstPad *src) { return search_from(src, FALSE); }

void fp_caps_set_string(GstCaps *caps, const char *field, const char *value) {
  if (value) gst_caps_set_simple(caps, field, G_TYPE_STRING, value, NULL);
}
