#include "_cgo_export.h"

gboolean fp_accept_any_stride(GstQuery *allocation) {
  gst_query_add_allocation_meta(allocation, GST_VIDEO_META_API_TYPE, NULL);
  return TRUE;
}

GstStateChangeReturn fp_change_state(GstElement *element, GstStateChange change) {
  if (change == GST_STATE_CHANGE_READY_TO_PAUSED && !fpStart(element)) return GST_STATE_CHANGE_FAILURE;
  GstStateChangeReturn result = PARENT(GST_ELEMENT_CLASS, element)->change_state(element, change);
  // By now the pads are inactive, so nothing is streaming.
  if (GST_STATE_TRANSITION_NEXT(change) <= GST_STATE_READY) fpStop(element);
  return result;
}

void fp_filter_class_init(GstElementClass *klass) { klass->change_state = fp_change_state; }

static gboolean filter_query(GstPad *pad, GstObject *filter, GstQuery *query) {
  switch (GST_QUERY_TYPE(query)) {
    case GST_QUERY_CAPS:
      fpFilterCaps(pad, filter, query);
      return TRUE;
    case GST_QUERY_ALLOCATION:
      return fp_accept_any_stride(query);
    case GST_QUERY_DRAIN:
      fpFilterDrain(filter);
      // fall through
    default:
      return gst_pad_query_default(pad, filter, query);
  }
}

void fp_filter_pads_init(GstPad *sink, GstPad *src) {
  gst_pad_set_chain_function(sink, fpFilterChain);
  gst_pad_set_event_function(sink, fpFilterEvent);
  gst_pad_set_query_function(sink, filter_query);
  gst_pad_set_query_function(src, filter_query);
  // Accept any video here, so that the element can explain why it does not fit.
  GST_PAD_SET_ACCEPT_TEMPLATE(sink);
  GST_PAD_SET_ACCEPT_INTERSECT(sink);
}

// go-gst's own call posts the debug text in place of the message. Of an info message, gst-launch prints only the debug text.
void fp_post(GstElement *element, GstMessageType type, const char *text) {
  char *debug = type == GST_MESSAGE_INFO ? g_strdup(text) : NULL;
  gst_element_message_full(element, type, GST_STREAM_ERROR, GST_STREAM_ERROR_FAILED, g_strdup(text), debug, "framepipe",
                           GST_OBJECT_NAME(element), 0);
}

void fp_post_backend(GstElement *element, const char *backend, const char *reason) {
  GstStructure *use = gst_structure_new(BACKEND_MESSAGE, "backend", G_TYPE_STRING, backend, "reason", G_TYPE_STRING, reason, NULL);
  gst_element_post_message(element, gst_message_new_element(GST_OBJECT(element), use));
}

void fp_post_decoding(GstElement *element, gint64 packets, const char *unplanned, gboolean jpeg, gboolean empty) {
  GstStructure *work = gst_structure_new(DECODING_MESSAGE, "packets", G_TYPE_INT64, packets, "unplanned", G_TYPE_STRING, unplanned,
                                         "jpeg", G_TYPE_BOOLEAN, jpeg, "empty", G_TYPE_BOOLEAN, empty, NULL);
  gst_element_post_message(element, gst_message_new_element(GST_OBJECT(element), work));
}

void fp_post_dropped(GstElement *element, const char *cause, gint64 frames) {
  GstStructure *count = gst_structure_new(DROPPED_MESSAGE, "cause", G_TYPE_STRING, cause, "frames", G_TYPE_INT64, frames, NULL);
  gst_element_post_message(element, gst_message_new_element(GST_OBJECT(element), count));
}

void fp_answer_uri(GstQuery *query, const char *uri, const char *name) {
  gst_query_set_uri(query, uri);
  gst_structure_set(gst_query_writable_structure(query), URI_QUERY_NAME, G_TYPE_STRING, name, NULL);
}

// Answers a caps query like gst_pad_proxy_query_caps, but passes only the named fields
// through from the other pad's peer. It takes the reference to own.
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
