#include "_cgo_export.h"

static void send_end(GstElement *source, gpointer unused) { gst_element_send_event(source, gst_event_new_eos()); }

// Each source is told on a thread of its own, because one may be blocked until another has ended.
static GstPadProbeReturn pass_end(GstPad *pad, GstPadProbeInfo *info, gpointer source) {
  if (GST_EVENT_TYPE(info->data) == GST_EVENT_EOS) gst_element_call_async(source, send_end, NULL, NULL);
  return GST_PAD_PROBE_OK;
}

void fp_pass_end(GstElement *entry, GstElement *source) {
  gst_pad_add_probe(entry->sinkpads->data, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, pass_end, source, NULL);
}

static GstPadProbeReturn drop(GstPad *pad, GstPadProbeInfo *info, gpointer unused) { return GST_PAD_PROBE_DROP; }

void fp_drop_buffers(GstElement *entry) { gst_pad_add_probe(entry->sinkpads->data, GST_PAD_PROBE_TYPE_BUFFER, drop, NULL, NULL); }

static GstPadProbeReturn note_frame(GstPad *pad, GstPadProbeInfo *info, gpointer relay) {
  fpRelayPut((uintptr_t)relay, pad, gst_buffer_new());
  return GST_PAD_PROBE_OK;
}

void fp_note_frames(GstElement *element, uintptr_t relay) {
  gst_pad_add_probe(element->sinkpads->data, GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_BUFFER_LIST, note_frame, (gpointer)relay, NULL);
}

static GstPadProbeReturn label_frame(GstPad *pad, GstPadProbeInfo *info, gpointer labeller) {
  info->data = gst_buffer_make_writable(info->data);
  fpLabelFrame((uintptr_t)labeller, info->data);
  return GST_PAD_PROBE_OK;
}

void fp_label_frames(GstElement *element, uintptr_t labeller) {
  gst_pad_add_probe(element->sinkpads->data, GST_PAD_PROBE_TYPE_BUFFER, label_frame, (gpointer)labeller, NULL);
}
