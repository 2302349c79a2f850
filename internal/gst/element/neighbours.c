#include <string.h>

#include "element.h"

static gboolean is_a(GstObject *element, const char *category) {
  const char *categories = GST_IS_ELEMENT(element) ? gst_element_get_metadata(GST_ELEMENT(element), GST_ELEMENT_METADATA_KLASS) : NULL;
  return categories && strstr(categories, category);
}

// What lies between the start of the walk and the pad that it has reached.
typedef struct {
  Consumers *found;
  // Past a scaler, a muxer or a video encoder, the frame's own size no longer matters.
  gboolean size_settled;
  gboolean scaled, encoded, no_longer_raw;
  // reconverted is set past an element of ours that makes the format that it needs.
  gboolean reconverted;
  // retagged is set past an element that may change or drop the colour tags.
  gboolean retagged;
  // leads_on is set once the element has a pad to follow.
  gboolean leads_on;
} Branch;

static void follow(GstPad *src, Branch branch);

static gboolean gives(GstCaps *caps, const char *media_type) {
  for (guint i = 0; i < gst_caps_get_size(caps); i++)
    if (gst_structure_has_name(gst_caps_get_structure(caps, i), media_type)) return TRUE;
  return FALSE;
}

// gst-libav's picture encoders call themselves video encoders too.
static gboolean encodes_video(GstObject *element, GstCaps *given) {
  return is_a(element, "Encoder") && gst_caps_get_size(given) > 0 &&
         !g_str_has_prefix(gst_structure_get_name(gst_caps_get_structure(given, 0)), "image/");
}

static gboolean follow_through(GstPad *src, gpointer data) {
  Branch *before = data, after = *before;
  GstObject *element = GST_OBJECT_PARENT(src);
  GstCaps *caps = gst_pad_get_pad_template_caps(src);
  before->leads_on = TRUE;
  after.leads_on = FALSE;
  after.encoded |= is_a(element, "Encoder");
  after.reconverted |= fp_is_ours(element) && !GST_PAD_IS_PROXY_CAPS(src);
  after.found->video |= !before->no_longer_raw && !after.reconverted && encodes_video(element, caps);
  after.no_longer_raw |= !gst_caps_is_any(caps) && !gives(caps, "video/x-raw");
  after.retagged |= !GST_PAD_IS_PROXY_CAPS(src) && !GST_IS_PROXY_PAD(src) && !g_str_equal(G_OBJECT_TYPE_NAME(element), "GstCapsFilter");
  // jpegenc accepts any YUV and writes it as if it were JPEG's, so its caps do not tell. Our own
  // encoder reads the tags, so JPEG's YUV is safe for it only if they arrive.
  if (!before->no_longer_raw && after.no_longer_raw && gives(caps, "image/jpeg"))
    after.found->jpeg |= !before->retagged || !fp_is_ours(element);
  after.found->webp |= !before->no_longer_raw && !after.reconverted && gives(caps, "image/webp");
  gst_caps_unref(caps);
  follow(src, after);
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
  if (!element) {  // A relay takes any frames, and what follows it may change.
    branch.found->flexible |= !branch.size_settled;
    gst_object_unref(sink);
    return;
  }
  gboolean makes_video = is_a(element, "Muxer") || is_a(element, "Encoder/Video");
  Branch beyond = branch;
  beyond.scaled |= is_a(element, "Scaler");
  beyond.size_settled |= makes_video || beyond.scaled;
  gst_pad_forward(sink, follow_through, &beyond);
  gboolean fits = !branch.encoded && g_object_get_data(G_OBJECT(element), KEEPS_ONE_SHAPE);
  gboolean joins = !branch.encoded && GST_IS_BASE_SINK(element) && !fp_is_ours(element) && joins_buffers(sink);
  branch.found->stored |= !branch.scaled && (fits || joins || is_a(element, "Muxer"));
  if (!branch.size_settled) {
    if (fits)
      branch.found->fitting = TRUE;
    else if (makes_video || joins)
      branch.found->fixed = TRUE;
    else if (beyond.size_settled || !beyond.leads_on)
      branch.found->flexible = TRUE;
  }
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
  if (GST_IS_VIDEO_DIRECTION(element) || (element && g_object_get_data(G_OBJECT(element), SETS_ORIENTATION)))
    *(gboolean *)found = TRUE;
  else if (element)
    gst_pad_forward(src, look_upstream, found);
  gst_object_unref(src);
  return *(gboolean *)found;
}

gboolean fp_orientation_is_set(GstPad *sink) {
  gboolean found = FALSE;
  look_upstream(sink, &found);
  return found;
}

// A stock element that is not known to leave every pixel in its place may move them. Bins and their pads only lead to others.
static gboolean may_move(GstObject *element) {
  static const char *const still[] = {"GstCapsFilter", "GstQueue",        "GstQueue2",    "GstMultiQueue", "GstTee",     "GstIdentity",
                                      "GstValve",      "GstVideoConvert", "GstVideoRate", "GstPngEnc",     "GstJpegEnc", NULL};
  return GST_IS_ELEMENT(element) && !GST_IS_BIN(element) && !fp_is_ours(element) && !g_strv_contains(still, G_OBJECT_TYPE_NAME(element));
}

static gboolean look_for_mover(GstPad *sink, gpointer found) {
  GstPad *src = gst_pad_get_peer(sink);
  if (!src) return FALSE;
  GstObject *element = GST_OBJECT_PARENT(src);
  if (may_move(element))
    *(gboolean *)found = TRUE;
  else if (element && !(fp_is_ours(element) && is_a(element, "Decoder")))
    gst_pad_forward(src, look_for_mover, found);
  gst_object_unref(src);
  return *(gboolean *)found;
}

gboolean fp_may_have_moved(GstPad *sink) {
  gboolean found = FALSE;
  look_for_mover(sink, &found);
  return found;
}
