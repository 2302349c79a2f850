#include "pipeline.h"

static GParamSpec *find_property(gpointer object, const char *name) { return g_object_class_find_property(G_OBJECT_GET_CLASS(object), name); }

gboolean fp_is_live(GstElement *source) {
  if (GST_IS_BASE_SRC(source)) return gst_base_src_is_live(GST_BASE_SRC(source));
  const char *name = find_property(source, "uri") ? "uri" : "location";
  GParamSpec *spec = find_property(source, name);
  if (!spec || spec->value_type != G_TYPE_STRING) return TRUE;
  char *location = NULL;
  g_object_get(source, name, &location, NULL);
  gboolean live = location && gst_uri_is_valid(location) && !gst_uri_has_protocol(location, "file") &&
                  !gst_uri_has_protocol(location, "http") && !gst_uri_has_protocol(location, "https");
  g_free(location);
  return live;
}

void fp_set_property(GObject *object, const char *name, const char *text) {
  GParamSpec *spec = find_property(object, name);
  if (spec && spec->value_type == G_TYPE_STRING)
    g_object_set(object, name, text, NULL);
  else if (spec)
    gst_util_set_object_arg(object, name, text);
}

static GstCaps *template_caps(const GList *templates, GstPadDirection direction) {
  GstCaps *all = gst_caps_new_empty();
  for (; templates; templates = templates->next) {
    GstStaticPadTemplate *template = templates->data;
    if (template->direction == direction) all = gst_caps_merge(all, gst_static_pad_template_get_caps(template));
  }
  return all;
}

static GstCaps *pad_caps(GstElement *element, GstPadDirection direction) {
  GList *pads = direction == GST_PAD_SRC ? element->srcpads : element->sinkpads;
  if (pads) return gst_pad_query_caps(pads->data, NULL);
  return template_caps(gst_element_factory_get_static_pad_templates(gst_element_get_factory(element)), direction);
}

static char *take_text(GstCaps *caps) {
  char *text = gst_caps_to_string(caps);
  gst_caps_unref(caps);
  return text;
}

char *fp_pad_caps(GstElement *element, GstPadDirection direction) {
  // A tee has no pad for a branch that it could not link.
  if (direction == GST_PAD_SRC && element->sinkpads && GST_PAD_IS_PROXY_CAPS(element->sinkpads->data))
    return take_text(gst_pad_peer_query_caps(element->sinkpads->data, NULL));
  return take_text(pad_caps(element, direction));
}

char *fp_factory_takes(const char *name) {
  GstElementFactory *factory = gst_element_factory_find(name);
  char *text = take_text(template_caps(gst_element_factory_get_static_pad_templates(factory), GST_PAD_SINK));
  gst_object_unref(factory);
  return text;
}

char *fp_formats_of(const char *text) {
  GstCaps *caps = gst_caps_from_string(text);
  for (guint i = 0; i < gst_caps_get_size(caps); i++) {
    GstStructure *option = gst_caps_get_structure(caps, i);
    for (int field = gst_structure_n_fields(option); field-- > 0;) {
      const char *name = gst_structure_nth_field_name(option, field);
      if (!g_str_equal(name, "format")) gst_structure_remove_field(option, name);
    }
  }
  return take_text(caps);
}

static gboolean note_refusal(GstElement *element, GstPad *sink, gpointer text) {
  GstPad *peer = gst_pad_has_current_caps(sink) ? NULL : gst_pad_get_peer(sink);
  if (!peer) return TRUE;
  GstCaps *offered = gst_pad_get_current_caps(peer);
  gst_object_unref(peer);
  if (offered) *(char **)text = take_text(offered);
  return !offered;
}

char *fp_refused_caps(GstElement *element) {
  char *text = NULL;
  gst_element_foreach_sink_pad(element, note_refusal, &text);
  return text;
}

static gboolean is_unlinked(GstElement *element, GstPad *pad, gpointer unused) { return !gst_pad_is_linked(pad); }

static gboolean has_link(GstElement *from) { return from->numsrcpads > 0 && !gst_element_foreach_src_pad(from, is_unlinked, NULL); }

static gboolean may_be_video(GstPad *pad) {
  GstCaps *caps = gst_pad_get_current_caps(pad);
  if (!caps) caps = gst_pad_query_caps(pad, NULL);
  gboolean may = gst_caps_get_size(caps) == 0;
  if (!may) {
    const GstStructure *first = gst_caps_get_structure(caps, 0);
    const char *name = gst_structure_get_name(first), *media = gst_structure_get_string(first, "media");
    may = media ? g_str_equal(media, "video") : g_str_has_prefix(name, "video/") || g_str_has_prefix(name, "image/");
  }
  gst_caps_unref(caps);
  return may;
}

static void link_new_pad(GstElement *from, GstPad *pad, GstElement *to) {
  if (!GST_PAD_IS_SRC(pad) || has_link(from)) return;
  // An element that takes anything would take the audio, if that came first.
  GstCaps *takes = pad_caps(to, GST_PAD_SINK);
  if (!gst_caps_is_any(takes) || may_be_video(pad)) gst_element_link_pads(from, GST_PAD_NAME(pad), to, NULL);
  gst_caps_unref(takes);
}

static void check_linked(GstElement *from, GstElement *to) {
  if (!has_link(from)) GST_ELEMENT_ERROR(from, STREAM, FAILED, ("none of its streams is one that the next stage takes"), (NULL));
}

static gboolean makes_pads_late(GstElement *element) {
  if (element->numsrcpads > 0) return FALSE;
  for (GList *item = gst_element_get_pad_template_list(element); item; item = item->next)
    if (GST_PAD_TEMPLATE_DIRECTION(item->data) == GST_PAD_SRC && GST_PAD_TEMPLATE_PRESENCE(item->data) == GST_PAD_SOMETIMES) return TRUE;
  return FALSE;
}

// Behind a relay the caps are ANY, and a muxer would then be linked by its audio pad.
static const char *video_pad(GstElement *from, GstElement *to) {
  if (from->numsrcpads == 0 || !may_be_video(from->srcpads->data)) return NULL;
  if (gst_element_get_pad_template(to, "video")) return "video";
  return gst_element_get_pad_template(to, "video_%u") ? "video_%u" : NULL;
}

gboolean fp_link(GstElement *from, GstElement *to) {
  if (!makes_pads_late(from)) return gst_element_link_pads(from, NULL, to, video_pad(from, to));
  GstCaps *gives = pad_caps(from, GST_PAD_SRC), *takes = pad_caps(to, GST_PAD_SINK);
  gboolean may_fit = gst_caps_can_intersect(gives, takes);
  gst_caps_unref(gives);
  gst_caps_unref(takes);
  g_signal_connect(from, "pad-added", G_CALLBACK(link_new_pad), to);
  g_signal_connect(from, "no-more-pads", G_CALLBACK(check_linked), to);
  return may_fit;
}

static gboolean drain_branch(GstElement *tee, GstPad *src, gpointer query) {
  gst_pad_peer_query(src, query);
  return TRUE;
}

static GstPadProbeReturn drain_branches(GstPad *sink, GstPadProbeInfo *info, gpointer tee) {
  if (GST_QUERY_TYPE(info->data) != GST_QUERY_DRAIN) return GST_PAD_PROBE_OK;
  gst_element_foreach_src_pad(tee, drain_branch, info->data);
  return GST_PAD_PROBE_HANDLED;
}

void fp_drain_every_branch(GstElement *tee) {
  gst_pad_add_probe(tee->sinkpads->data, GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM | GST_PAD_PROBE_TYPE_PUSH, drain_branches, tee, NULL);
}
