#include "_cgo_export.h"

#define PARENT(cast, object) cast(g_type_class_peek_parent(G_OBJECT_GET_CLASS(object)))

static gboolean source_start(GstBaseSrc *source) { return fpStart(GST_ELEMENT(source)); }
static gboolean source_stop(GstBaseSrc *source) { return fpStop(GST_ELEMENT(source)); }

// Caps are known only with the first frame, and come from create.
static gboolean source_always(GstBaseSrc *source) { return TRUE; }

// Frames bring their own memory, so a pool from downstream is not set up.
static gboolean source_decide_allocation(GstBaseSrc *source, GstQuery *query) {
  while (gst_query_get_n_allocation_pools(query) > 0) gst_query_remove_nth_allocation_pool(query, 0);
  return TRUE;
}

static GstFlowReturn source_create(GstBaseSrc *source, guint64 offset, guint size, GstBuffer **buffer) {
  return fpSourceCreate(source, buffer);
}

static gboolean source_query(GstBaseSrc *source, GstQuery *query) {
  return fpSourceQuery(source, query) || PARENT(GST_BASE_SRC_CLASS, source)->query(source, query);
}

void fp_source_class_init(GstBaseSrcClass *klass) {
  klass->start = source_start;
  klass->stop = source_stop;
  klass->negotiate = source_always;
  klass->is_seekable = source_always;
  klass->decide_allocation = source_decide_allocation;
  klass->unlock = fpSourceUnlock;
  klass->unlock_stop = fpSourceUnlockStop;
  klass->do_seek = fpSourceSeek;
  klass->create = source_create;
  klass->query = source_query;
}

// The event goes out before the next buffer. gst_element_send_event would take the
// state lock, which a streaming thread must not.
void fp_source_queue_event(GstBaseSrc *source, GstEvent *event) {
  GST_ELEMENT_GET_CLASS(source)->send_event(GST_ELEMENT(source), event);
}

// Sources and queues follow an error with an EOS, which a sink can tell from a clean end
// only by listening to the pipeline's bus.
#define WATCHED_BUS "framepipe-bus"
#define SAW_ERROR "framepipe-error"

static void note_error(GObject *sink) { g_object_set_data(sink, SAW_ERROR, sink); }

static void watch_errors(GstBaseSink *sink) {
  GstObject *top = gst_object_ref(sink);
  for (GstObject *parent; (parent = gst_object_get_parent(top)); top = parent) gst_object_unref(top);
  GstBus *bus = gst_element_get_bus(GST_ELEMENT(top));
  gst_object_unref(top);
  g_object_set_data(G_OBJECT(sink), SAW_ERROR, NULL);
  if (!bus) return;
  gst_bus_enable_sync_message_emission(bus);
  g_signal_connect_object(bus, "sync-message::error", G_CALLBACK(note_error), sink, G_CONNECT_SWAPPED);
  g_object_set_data_full(G_OBJECT(sink), WATCHED_BUS, bus, gst_object_unref);
}

static gboolean sink_start(GstBaseSink *sink) {
  if (!fpStart(GST_ELEMENT(sink))) return FALSE;
  watch_errors(sink);
  return TRUE;
}

static gboolean sink_stop(GstBaseSink *sink) {
  GstBus *bus = g_object_steal_data(G_OBJECT(sink), WATCHED_BUS);
  if (bus) {
    g_signal_handlers_disconnect_by_func(bus, note_error, sink);
    gst_bus_disable_sync_message_emission(bus);
    gst_object_unref(bus);
  }
  return fpStop(GST_ELEMENT(sink));
}

// A failure to finish is on the bus before the EOS is.
static gboolean sink_event(GstBaseSink *sink, GstEvent *event) {
  if (GST_EVENT_TYPE(event) == GST_EVENT_EOS && !g_object_get_data(G_OBJECT(sink), SAW_ERROR)) fpSinkEnd(sink);
  return PARENT(GST_BASE_SINK_CLASS, sink)->event(sink, event);
}

static GstCaps *sink_get_caps(GstBaseSink *sink, GstCaps *filter) {
  GstCaps *caps = fpSinkCaps(sink);
  if (filter) gst_caps_take(&caps, gst_caps_intersect_full(filter, caps, GST_CAPS_INTERSECT_FIRST));
  return caps;
}

static gboolean accept_any_stride(GstQuery *allocation) {
  gst_query_add_allocation_meta(allocation, GST_VIDEO_META_API_TYPE, NULL);
  return TRUE;
}

static gboolean sink_propose_allocation(GstBaseSink *sink, GstQuery *query) { return accept_any_stride(query); }

void fp_sink_class_init(GstBaseSinkClass *klass) {
  klass->start = sink_start;
  klass->stop = sink_stop;
  klass->event = sink_event;
  klass->get_caps = sink_get_caps;
  klass->set_caps = fpSinkSetCaps;
  klass->propose_allocation = sink_propose_allocation;
  klass->render = fpSinkRender;
}

static GstStateChangeReturn filter_change_state(GstElement *filter, GstStateChange change) {
  if (change == GST_STATE_CHANGE_READY_TO_PAUSED && !fpStart(filter)) return GST_STATE_CHANGE_FAILURE;
  GstStateChangeReturn result = PARENT(GST_ELEMENT_CLASS, filter)->change_state(filter, change);
  // By now the pads are inactive, so nothing is streaming.
  if (change == GST_STATE_CHANGE_PAUSED_TO_READY) fpStop(filter);
  return result;
}

void fp_filter_class_init(GstElementClass *klass) { klass->change_state = filter_change_state; }

static gboolean filter_query(GstPad *pad, GstObject *filter, GstQuery *query) {
  switch (GST_QUERY_TYPE(query)) {
    case GST_QUERY_CAPS:
      fpFilterCaps(pad, filter, query);
      return TRUE;
    case GST_QUERY_ALLOCATION:
      return accept_any_stride(query);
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
  // Any video gets as far as the element, which can say why it does not fit.
  GST_PAD_SET_ACCEPT_TEMPLATE(sink);
  GST_PAD_SET_ACCEPT_INTERSECT(sink);
}

// go-gst's own call posts the debug text in place of the message.
void fp_post(GstElement *element, GstMessageType type, const char *text) {
  gst_element_message_full(element, type, GST_STREAM_ERROR, GST_STREAM_ERROR_FAILED, g_strdup(text), NULL, "framepipe",
                           GST_OBJECT_NAME(element), 0);
}

void fp_post_backend(GstElement *element, const char *backend, const char *reason) {
  GstStructure *use = gst_structure_new(BACKEND_MESSAGE, "backend", G_TYPE_STRING, backend, "reason", G_TYPE_STRING, reason, NULL);
  gst_element_post_message(element, gst_message_new_element(GST_OBJECT(element), use));
}

void fp_post_decoding(GstElement *element, gint64 packets, const char *unplanned) {
  GstStructure *work = gst_structure_new(DECODING_MESSAGE, "packets", G_TYPE_INT64, packets, "unplanned", G_TYPE_STRING, unplanned, NULL);
  gst_element_post_message(element, gst_message_new_element(GST_OBJECT(element), work));
}

void fp_answer_uri(GstQuery *query, const char *path, const char *name) {
  gchar *uri = gst_filename_to_uri(path, NULL);
  gst_query_set_uri(query, uri);
  fp_set_path(gst_query_writable_structure(query), URI_QUERY_NAME, name);
  g_free(uri);
}

GstQuery *fp_ask_uri(GstPad *sink) {
  GstQuery *query = gst_query_new_uri();
  gst_pad_peer_query(sink, query);
  return query;
}
