#include "_cgo_export.h"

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

static void stop_watching(GstBaseSink *sink) {
  GstBus *bus = g_object_steal_data(G_OBJECT(sink), WATCHED_BUS);
  if (!bus) return;
  g_signal_handlers_disconnect_by_func(bus, note_error, sink);
  gst_bus_disable_sync_message_emission(bus);
  gst_object_unref(bus);
}

// The base class's start and stop are not used. They come only with NULL, and going back to READY abandons a stream too.
static GstStateChangeReturn sink_change_state(GstElement *sink, GstStateChange change) {
  GstStateChangeReturn result = fp_change_state(sink, change);
  if (change == GST_STATE_CHANGE_READY_TO_PAUSED && result != GST_STATE_CHANGE_FAILURE) watch_errors(GST_BASE_SINK(sink));
  if (GST_STATE_TRANSITION_NEXT(change) <= GST_STATE_READY) stop_watching(GST_BASE_SINK(sink));
  return result;
}

// The sink finishes before the base class posts EOS, so that any failure reaches the bus first.
static gboolean sink_event(GstBaseSink *sink, GstEvent *event) {
  if (GST_EVENT_TYPE(event) == GST_EVENT_STREAM_START) fpSinkNewInput(sink);
  if (GST_EVENT_TYPE(event) == GST_EVENT_EOS && !g_object_get_data(G_OBJECT(sink), SAW_ERROR)) fpSinkEnd(sink);
  return PARENT(GST_BASE_SINK_CLASS, sink)->event(sink, event);
}

static GstCaps *sink_get_caps(GstBaseSink *sink, GstCaps *filter) {
  GstCaps *caps = fpSinkCaps(sink);
  if (filter) gst_caps_take(&caps, gst_caps_intersect_full(filter, caps, GST_CAPS_INTERSECT_FIRST));
  return caps;
}

static gboolean sink_propose_allocation(GstBaseSink *sink, GstQuery *query) { return fp_accept_any_stride(query); }

Timing fp_sink_timing(GstElement *sink, GstBuffer *buffer) {
  const GstSegment *segment = &GST_BASE_SINK(sink)->segment;
  Timing t = {buffer->pts, GST_CLOCK_TIME_NONE, GST_CLOCK_TIME_NONE, buffer->duration, buffer->offset, buffer->offset_end};
  if (segment->format == GST_FORMAT_TIME) {
    t.stream_time = gst_segment_to_stream_time(segment, GST_FORMAT_TIME, t.timestamp);
    t.running_time = gst_segment_to_running_time(segment, GST_FORMAT_TIME, t.timestamp);
  }
  return t;
}

void fp_post_file(GstElement *sink, const char *filename, gint index, const char *input, gint64 frame, Timing t) {
  GstStructure *file = gst_structure_new("framepipe-file", "filename", G_TYPE_STRING, filename, "index", G_TYPE_INT, index, NULL);
  gst_structure_set(file, "timestamp", G_TYPE_UINT64, t.timestamp, "stream-time", G_TYPE_UINT64, t.stream_time, NULL);
  gst_structure_set(file, "running-time", G_TYPE_UINT64, t.running_time, "duration", G_TYPE_UINT64, t.duration, NULL);
  gst_structure_set(file, "offset", G_TYPE_UINT64, t.offset, "offset-end", G_TYPE_UINT64, t.offset_end, NULL);
  gst_structure_set(file, "input-name", G_TYPE_STRING, input, "frame", G_TYPE_INT64, frame, NULL);
  gst_element_post_message(sink, gst_message_new_element(GST_OBJECT(sink), file));
}

void fp_sink_class_init(GstBaseSinkClass *klass) {
  GST_ELEMENT_CLASS(klass)->change_state = sink_change_state;
  klass->event = sink_event;
  klass->get_caps = sink_get_caps;
  klass->set_caps = fpSinkSetCaps;
  klass->propose_allocation = sink_propose_allocation;
  klass->render = fpSinkRender;
}
