#include "_cgo_export.h"

static GstElementClass *element_class(void) { return g_type_class_peek(GST_TYPE_ELEMENT); }

static GstStateChangeReturn change_state(GstElement *element, GstStateChange change) {
  if (change == GST_STATE_CHANGE_READY_TO_PAUSED && !fpSelectorStart(element)) return GST_STATE_CHANGE_FAILURE;
  GstStateChangeReturn result = element_class()->change_state(element, change);
  // By now the pads are inactive, so nothing is streaming.
  if (GST_STATE_TRANSITION_NEXT(change) <= GST_STATE_READY) fpSelectorStop(element);
  return result;
}

void fp_selector_class_init(GstElementClass *klass) { klass->change_state = change_state; }

static gboolean answer(GstPad *pad, GstObject *element, GstQuery *query) {
  // Downstream's pool could run dry while frames are held.
  if (GST_QUERY_TYPE(query) == GST_QUERY_ALLOCATION) return TRUE;
  if (!gst_pad_query_default(pad, element, query)) return FALSE;
  if (GST_QUERY_TYPE(query) == GST_QUERY_LATENCY) {
    gboolean live;
    GstClockTime least, most, own = fpSelectorLatency(element);
    gst_query_parse_latency(query, &live, &least, &most);
    if (live) gst_query_set_latency(query, live, least + own, GST_CLOCK_TIME_IS_VALID(most) ? most + own : most);
  }
  return TRUE;
}

static GstPad *add_pad(GTypeInstance *element, gpointer klass, const char *name) {
  GstPad *pad = gst_pad_new_from_template(gst_element_class_get_pad_template(klass, name), name);
  // This also tells our other elements to look past this one.
  GST_PAD_SET_PROXY_CAPS(pad);
  GST_PAD_SET_ACCEPT_TEMPLATE(pad);
  GST_PAD_SET_ACCEPT_INTERSECT(pad);
  gst_pad_set_query_function(pad, answer);
  gst_element_add_pad((GstElement *)element, pad);
  return pad;
}

static void instance_init(GTypeInstance *element, gpointer klass) {
  GstPad *sink = add_pad(element, klass, "sink");
  gst_pad_set_chain_function(sink, fpSelectorChain);
  gst_pad_set_event_function(sink, fpSelectorEvent);
  add_pad(element, klass, "src");
}

GType fp_selector_get_type(void) {
  static gsize type;
  if (g_once_init_enter(&type))
    g_once_init_leave(&type, g_type_register_static_simple(GST_TYPE_ELEMENT, "FramepipeSelector", sizeof(GstElementClass), NULL,
                                                           sizeof(GstElement), instance_init, G_TYPE_FLAG_ABSTRACT));
  return type;
}

Held fp_hold(GstPad *sink, GstBuffer *buffer) {
  return (Held){gst_buffer_make_writable(buffer),
                {gst_pad_get_sticky_event(sink, GST_EVENT_CAPS, 0), gst_pad_get_sticky_event(sink, GST_EVENT_TAG, 0),
                 gst_pad_get_sticky_event(sink, GST_EVENT_TAG, 1)}};
}

void fp_held_free(Held held) {
  gst_clear_buffer(&held.buffer);
  for (guint i = 0; i < G_N_ELEMENTS(held.events); i++) gst_clear_event(&held.events[i]);
}

static gboolean is_in_force(GstPad *pad, GstEvent *event, guint index) {
  GstEvent *sticky = gst_pad_get_sticky_event(pad, event->type, index);
  if (sticky) gst_event_unref(sticky);
  return sticky == event;
}

GstFlowReturn fp_held_push(GstPad *src, Held held) {
  for (guint i = 0; i < G_N_ELEMENTS(held.events); i++) {
    GstEvent *event = held.events[i];
    if (event && !is_in_force(src, event, 0) && !is_in_force(src, event, 1)) gst_pad_push_event(src, gst_event_ref(event));
  }
  GstFlowReturn flow = gst_pad_push(src, g_steal_pointer(&held.buffer));
  fp_held_free(held);
  return flow;
}
