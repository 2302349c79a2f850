// Counts the frames and bytes that go into an element.
#include "_cgo_export.h"

// It lasts as long as the element.
typedef struct {
  gboolean frames, bytes;
  uintptr_t counter;
} Counting;

// Only a stream of whole pictures has a size in its caps. A depayloader's may not have it yet.
static gboolean carries_frames(GstPad *pad) {
  GstCaps *caps = gst_pad_get_current_caps(pad);
  if (!caps) return FALSE;
  const GstStructure *s = gst_caps_get_size(caps) ? gst_caps_get_structure(caps, 0) : NULL;
  gboolean frames = s && (gst_structure_has_field(s, "width") || !g_strcmp0(gst_structure_get_string(s, "alignment"), "au"));
  gst_caps_unref(caps);
  return frames;
}

static GstPadProbeReturn count_buffers(GstPad *pad, GstPadProbeInfo *info, gpointer data) {
  const Counting *what = data;
  gboolean list = info->type & GST_PAD_PROBE_TYPE_BUFFER_LIST;
  gint64 frames = 0, bytes = 0;
  if (what->frames && carries_frames(pad)) frames = list ? gst_buffer_list_length(info->data) : 1;
  if (what->bytes) bytes = list ? gst_buffer_list_calculate_size(info->data) : gst_buffer_get_size(info->data);
  if (frames || bytes) fpCounted(what->counter, frames, bytes);
  return GST_PAD_PROBE_OK;
}

static gboolean count_pad(GstElement *element, GstPad *pad, gpointer what) {
  if (GST_PAD_IS_SINK(pad)) gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_BUFFER_LIST, count_buffers, what, NULL);
  return TRUE;
}

static void count_new_pad(GstElement *element, GstPad *pad, gpointer what) { count_pad(element, pad, what); }

static void free_counting(gpointer what, GClosure *unused) {
  fpFreeCounter(((Counting *)what)->counter);
  g_free(what);
}

void fp_count(GstElement *element, gboolean frames, gboolean bytes, uintptr_t counter) {
  Counting *what = g_memdup2(&(Counting){frames, bytes, counter}, sizeof *what);
  g_signal_connect_data(element, "pad-added", G_CALLBACK(count_new_pad), what, free_counting, 0);
  gst_element_foreach_sink_pad(element, count_pad, what);
}
