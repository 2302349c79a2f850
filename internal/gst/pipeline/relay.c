#include "_cgo_export.h"

Parcel fp_parcel_new(GstPad *pad, GstBuffer *buffer) {
  // The stream has one list of tags, and the container another.
  return (Parcel){buffer, {gst_pad_get_sticky_event(pad, GST_EVENT_CAPS, 0), gst_pad_get_sticky_event(pad, GST_EVENT_TAG, 0),
                           gst_pad_get_sticky_event(pad, GST_EVENT_TAG, 1)}};
}

Parcel fp_parcel_copy(Parcel parcel) {
  gst_buffer_ref(parcel.buffer);
  for (int i = 0; i < PARCEL_EVENTS; i++)
    if (parcel.events[i]) gst_event_ref(parcel.events[i]);
  return parcel;
}

void fp_parcel_free(Parcel parcel) {
  gst_clear_buffer(&parcel.buffer);
  for (int i = 0; i < PARCEL_EVENTS; i++) gst_clear_event(&parcel.events[i]);
}

gboolean fp_parcel_same_caps(Parcel a, Parcel b) {
  if (a.events[0] == b.events[0] || !a.events[0] || !b.events[0]) return TRUE;
  GstCaps *first, *second;
  gst_event_parse_caps(a.events[0], &first);
  gst_event_parse_caps(b.events[0], &second);
  return gst_caps_is_equal(first, second);
}

static GstPad *loose_pad(GstPadDirection direction) {
  static GstStaticPadTemplate templates[] = {
      [GST_PAD_SRC] = GST_STATIC_PAD_TEMPLATE("outlet", GST_PAD_SRC, GST_PAD_ALWAYS, GST_STATIC_CAPS_ANY),
      [GST_PAD_SINK] = GST_STATIC_PAD_TEMPLATE("tap", GST_PAD_SINK, GST_PAD_ALWAYS, GST_STATIC_CAPS_ANY),
  };
  GstPad *pad = gst_object_ref_sink(gst_pad_new_from_static_template(&templates[direction], templates[direction].name_template));
  gst_pad_set_active(pad, TRUE);
  return pad;
}

static GstFlowReturn tap_chain(GstPad *tap, GstObject *none, GstBuffer *buffer) {
  return fpRelayPut((uintptr_t)gst_pad_get_element_private(tap), tap, buffer);
}

// No sink is there to tell the bus of the end.
static gboolean tap_event(GstPad *tap, GstObject *none, GstEvent *event) {
  if (GST_EVENT_TYPE(event) == GST_EVENT_EOS) {
    GstElement *pipeline = GST_ELEMENT_PARENT(GST_PAD_PARENT(GST_PAD_PEER(tap)));
    gst_element_post_message(pipeline, gst_message_new_eos(GST_OBJECT(pipeline)));
  }
  gst_event_unref(event);
  return TRUE;
}

GstPad *fp_tap_new(GstElement *last, uintptr_t relay) {
  GstPad *tap = loose_pad(GST_PAD_SINK);
  gst_pad_set_element_private(tap, (gpointer)relay);
  gst_pad_set_chain_function(tap, tap_chain);
  gst_pad_set_event_function(tap, tap_event);
  gst_pad_link_full(last->srcpads->data, tap, GST_PAD_LINK_CHECK_NOTHING);
  return tap;
}

GstPad *fp_outlet_new(GstElement *first) {
  GstPad *outlet = loose_pad(GST_PAD_SRC);
  gst_pad_link_full(outlet, first->sinkpads->data, GST_PAD_LINK_CHECK_NOTHING);
  return outlet;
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

GstFlowReturn fp_outlet_push(GstPad *outlet, Parcel parcel) {
  describe_stream(outlet, parcel.events[0], GST_BUFFER_DTS_OR_PTS(parcel.buffer));
  for (int i = 1; i < PARCEL_EVENTS; i++) push_if_new(outlet, parcel.events[i]);
  GstFlowReturn flow = gst_pad_push(outlet, g_steal_pointer(&parcel.buffer));
  fp_parcel_free(parcel);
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
