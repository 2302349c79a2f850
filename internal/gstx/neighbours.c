#include <string.h>

#include "pipeline.h"

static gboolean is_a(GstObject *element, const char *category) {
  const char *categories = GST_IS_ELEMENT(element) ? gst_element_get_metadata(GST_ELEMENT(element), GST_ELEMENT_METADATA_KLASS) : NULL;
  return categories && strstr(categories, category);
}

typedef struct {
  Consumers *found;
  // encoded is set past an encoder, and leads_on once the element has a pad to follow.
  gboolean encoded, leads_on;
} Branch;

static void follow(GstPad *src, Branch branch);

static gboolean follow_through(GstPad *src, gpointer data) {
  Branch *branch = data;
  branch->leads_on = TRUE;
  follow(src, (Branch){branch->found, branch->encoded || is_a(GST_OBJECT_PARENT(src), "Encoder")});
  return FALSE;
}

// A sink that takes any bytes writes them end to end, unless it makes a file or a sample of each buffer.
static gboolean joins_buffers(GstPad *sink) {
  static const char *const apart[] = {"GstMultiFileSink", "GstAppSink", "GstFakeSink", NULL};
  GstCaps *caps = gst_pad_get_pad_template_caps(sink);
  gboolean any = gst_caps_is_any(caps);
  gst_caps_unref(caps);
  return any && !g_strv_contains(apart, G_OBJECT_TYPE_NAME(GST_OBJECT_PARENT(sink)));
}

static void follow(GstPad *src, Branch branch) {
  GstPad *sink = gst_pad_get_peer(src);
  if (!sink) return;
  GstObject *element = GST_OBJECT_PARENT(sink);
  gboolean makes_video = is_a(element, "Muxer") || is_a(element, "Encoder/Video");
  if (!makes_video && !is_a(element, "Scaler")) gst_pad_forward(sink, follow_through, &branch);
  if (!branch.encoded && g_object_get_data(G_OBJECT(element), KEEPS_ONE_SHAPE))
    branch.found->fitting = TRUE;
  else if (makes_video || (!branch.encoded && GST_IS_BASE_SINK(element) && !fp_is_ours(GST_ELEMENT(element)) && joins_buffers(sink)))
    branch.found->fixed = TRUE;
  else if (!branch.leads_on)
    branch.found->flexible = TRUE;
  gst_object_unref(sink);
}

Consumers fp_consumers(GstPad *src) {
  Consumers found = {0};
  follow(src, (Branch){&found});
  return found;
}

static gboolean look_upstream(GstPad *sink, gpointer found) {
  GstPad *src = gst_pad_get_peer(sink);
  if (!src) return FALSE;
  GstObject *element = GST_OBJECT_PARENT(src);
  if (GST_IS_VIDEO_DIRECTION(element) || (element && g_object_get_data(G_OBJECT(element), TURNS)))
    *(gboolean *)found = TRUE;
  else if (element)
    gst_pad_forward(src, look_upstream, found);
  gst_object_unref(src);
  return *(gboolean *)found;
}

gboolean fp_follows_turner(GstPad *sink) {
  gboolean found = FALSE;
  look_upstream(sink, &found);
  return found;
}
