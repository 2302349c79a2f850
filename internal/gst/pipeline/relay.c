#include "_cgo_export.h"

Packet fp_packet_new(GstPad *pad, GstBuffer *buffer) {
  // The stream has one list of tags, and the container another.
  return (Packet){buffer, {gst_pad_get_sticky_event(pad, GST_EVENT_CAPS, 0), gst_pad_get_sticky_event(pad, GST_EVENT_TAG, 0),
                           gst_pad_get_sticky_event(pad, GST_EVENT_TAG, 1)}};
}

Packet fp_packet_copy(Packet packet) {
  gst_buffer_ref(packet.buffer);
  for (int i = 0; i < PACKET_EVENTS; i++)
    if (packet.events[i]) gst_event_ref(packet.events[i]);
  return packet;
}

void fp_packet_free(Packet packet) {
  gst_clear_buffer(&packet.buffer);
  for (int i = 0; i < PACKET_EVENTS; i++) gst_clear_event(&packet.events[i]);
}

gboolean fp_packet_same_caps(Packet a, Packet b) {
  if (a.events[0] == b.events[0] || !a.events[0] || !b.events[0]) return TRUE;
  GstCaps *first, *second;
  gst_event_parse_caps(a.events[0], &first);
  gst_event_parse_caps(b.events[0], &second);
  return gst_caps_is_equal(first, second);
}

static GstPad *loose_pad(GstPadDirection direction) {
  static GstStaticPadTemplate templates[] = {
      [GST_PAD_SRC] = GST_STATIC_PAD_TEMPLATE("outlet", GST_PAD_SRC, GST_PAD_ALWAYS, GST_STATIC_CAPS_ANY),
      [GST_PAD_SINK] = GST_STATIC_PAD_TEMPLATE("inlet", GST_PAD_SINK, GST_PAD_ALWAYS, GST_STATIC_CAPS_ANY),
  };
  GstPad *pad = gst_object_ref_sink(gst_pad_new_from_static_template(&templates[direction], templates[direction].name_template));
  gst_pad_set_active(pad, TRUE);
  return pad;
}

static GstFlowReturn inlet_chain(GstPad *inlet, GstObject *none, GstBuffer *buffer) {
  return fpRelayPut((uintptr_t)gst_pad_get_element_private(inlet), inlet, buffer);
}

// The pipeline has no sink element, so the pad posts the EOS message.
static gboolean inlet_event(GstPad *inlet, GstObject *none, GstEvent *event) {
  if (GST_EVENT_TYPE(event) == GST_EVENT_EOS) {
    GstElement *pipeline = GST_ELEMENT_PARENT(GST_PAD_PARENT(GST_PAD_PEER(inlet)));
    gst_element_post_message(pipeline, gst_message_new_eos(GST_OBJECT(pipeline)));
  }
  gst_event_unref(event);
  return TRUE;
}

GstPad *fp_inlet_new(GstElement *last, uintptr_t relay) {
  GstPad *inlet = loose_pad(GST_PAD_SINK);
  gst_pad_set_element_private(inlet, (gpointer)relay);
  gst_pad_set_chain_function(inlet, inlet_chain);
  gst_pad_set_event_function(inlet, inlet_event);
  gst_pad_link_full(last->srcpads->data, inlet, GST_PAD_LINK_CHECK_NOTHING);
  return inlet;
}

GstPad *fp_outlet_new(GstElement *first) {
  GstPad *outlet = loose_pad(GST_PAD_SRC);
  gst_pad_link_full(outlet, first->sinkpads->data, GST_PAD_LINK_CHECK_NOTHING);
  return outlet;
}

// A query that is in order with the frames would wait for a blocked branch, and caps
// that one branch refuses are that branch's failure alone.
static gboolean bridge_query(GstPad *inlet, GstObject *bridge, GstQuery *query) {
  if (GST_QUERY_TYPE(query) != GST_QUERY_ACCEPT_CAPS) return !GST_QUERY_IS_SERIALIZED(query) && gst_pad_query_default(inlet, bridge, query);
  gst_query_set_accept_caps_result(query, TRUE);
  return TRUE;
}

// A branch may ask for a key frame or another format, but not for frames to be skipped.
static gboolean bridge_event(GstPad *outlet, GstObject *bridge, GstEvent *event) {
  if (event->type == GST_EVENT_CUSTOM_UPSTREAM || event->type == GST_EVENT_RECONFIGURE) return gst_pad_event_default(outlet, bridge, event);
  gst_event_unref(event);
  return FALSE;
}

// A bridge is an element that is in no pipeline, and has a relay's two pads. Through it, the elements on either side
// negotiate and find their neighbours as they would through a queue. So it keeps both pipelines from being freed.
GstElement *fp_bridge_new(GstPad *inlet, GstElement *pipeline) {
  GstElement *bridge = gst_object_ref_sink(gst_bin_new("relay"));
  GstPad *outlet = loose_pad(GST_PAD_SRC);
  GST_PAD_SET_PROXY_CAPS(inlet);
  GST_PAD_SET_PROXY_CAPS(outlet);
  gst_pad_set_query_function(inlet, bridge_query);
  gst_pad_set_event_function(outlet, bridge_event);
  gst_element_add_pad(bridge, inlet);
  gst_element_add_pad(bridge, outlet);
  gst_object_unref(outlet);
  g_object_set_data_full(G_OBJECT(bridge), "upstream", gst_object_ref(pipeline), gst_object_unref);
  return bridge;
}

GstPad *fp_bridge_link(GstElement *bridge, GstElement *first, GstElement *pipeline) {
  GstPad *outlet = bridge->srcpads->data;
  if (GST_PAD_PEER(outlet)) gst_pad_unlink(outlet, GST_PAD_PEER(outlet));
  gst_pad_set_active(outlet, FALSE);  // This forgets the last stream's events.
  gst_pad_set_active(outlet, TRUE);
  gst_pad_link_full(outlet, first->sinkpads->data, GST_PAD_LINK_CHECK_NOTHING);
  // An element upstream may still be looking at the last pipeline.
  g_object_set_data_full(G_OBJECT(bridge), "last", g_object_steal_data(G_OBJECT(bridge), "downstream"), gst_object_unref);
  g_object_set_data_full(G_OBJECT(bridge), "downstream", gst_object_ref(pipeline), gst_object_unref);
  return gst_object_ref(outlet);
}

static gboolean is_in_force(GstPad *pad, GstEventType type, guint index, const GstEvent *event) {
  GstEvent *sticky = gst_pad_get_sticky_event(pad, type, index);
  if (sticky) gst_event_unref(sticky);
  return sticky && (!event || sticky == event);
}

static void push_if_new(GstPad *outlet, GstEvent *event) {
  if (event && !is_in_force(outlet, event->type, 0, event) && !is_in_force(outlet, event->type, 1, event))
    gst_pad_push_event(outlet, gst_event_ref(event));
}

// The stream begins at its first buffer, however long the source has been running.
static void describe_stream(GstPad *outlet, GstEvent *caps, GstClockTime first) {
  if (!is_in_force(outlet, GST_EVENT_STREAM_START, 0, NULL)) {
    GstEvent *start = gst_event_new_stream_start("framepipe");
    gst_event_set_group_id(start, gst_util_group_id_next());
    gst_pad_push_event(outlet, start);
  }
  push_if_new(outlet, caps);
  if (!is_in_force(outlet, GST_EVENT_SEGMENT, 0, NULL)) {
    GstSegment segment;
    gst_segment_init(&segment, GST_FORMAT_TIME);
    if (GST_CLOCK_TIME_IS_VALID(first)) segment.start = segment.position = first;
    gst_pad_push_event(outlet, gst_event_new_segment(&segment));
  }
}

GstFlowReturn fp_outlet_push(GstPad *outlet, Packet packet) {
  describe_stream(outlet, packet.events[0], GST_BUFFER_DTS_OR_PTS(packet.buffer));
  for (int i = 1; i < PACKET_EVENTS; i++) push_if_new(outlet, packet.events[i]);
  GstFlowReturn flow = gst_pad_push(outlet, g_steal_pointer(&packet.buffer));
  fp_packet_free(packet);
  return flow;
}

void fp_outlet_end(GstPad *outlet, GstFlowReturn flow) {
  if (flow == GST_FLOW_OK || flow == GST_FLOW_EOS) {
    describe_stream(outlet, NULL, GST_CLOCK_TIME_NONE);
    gst_pad_push_event(outlet, gst_event_new_eos());
  } else if (flow != GST_FLOW_FLUSHING) {
    GST_ELEMENT_FLOW_ERROR(GST_PAD_PARENT(GST_PAD_PEER(outlet)), flow);
  }
}
