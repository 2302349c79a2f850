#include <string.h>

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

static void set_own_property(GObject *object, const char *name, const char *text) {
  GParamSpec *spec = find_property(object, name);
  if (spec && spec->value_type == G_TYPE_STRING)
    g_object_set(object, name, text, NULL);
  else if (spec)
    gst_util_set_object_arg(object, name, text);
}

// A setting is the path of a child's property, such as sink_1::xpos, and its value.
static void set_on_new_child(GstChildProxy *parent, GObject *child, const char *name, char **setting) {
  if (g_str_has_prefix(setting[0], name) && g_str_has_prefix(setting[0] + strlen(name), "::"))
    fp_set_property(child, setting[0] + strlen(name) + strlen("::"), setting[1]);
}

static void free_setting(gpointer setting, GClosure *unused) { g_strfreev(setting); }

void fp_set_property(GObject *object, const char *name, const char *text) {
  GObject *child = NULL;
  GParamSpec *spec = NULL;
  if (!strstr(name, "::") || !GST_IS_CHILD_PROXY(object)) {
    set_own_property(object, name, text);
  } else if (gst_child_proxy_lookup(GST_CHILD_PROXY(object), name, &child, &spec)) {
    set_own_property(child, spec->name, text);
    g_object_unref(child);
  } else {
    const char *setting[] = {name, text, NULL};
    g_signal_connect_data(object, "child-added", G_CALLBACK(set_on_new_child), g_strdupv((char **)setting), free_setting, 0);
  }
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

static gboolean is_linked(GstElement *element, GstPad *pad, gpointer unused) { return gst_pad_is_linked(pad); }

static gboolean has_free_pad(GstElement *element, GstPadDirection direction) {
  if (direction == GST_PAD_SRC) return element->numsrcpads > 0 && !gst_element_foreach_src_pad(element, is_linked, NULL);
  return element->numsinkpads > 0 && !gst_element_foreach_sink_pad(element, is_linked, NULL);
}

static gboolean has_template(GstElement *element, GstPadDirection direction, GstPadPresence presence) {
  for (GList *item = gst_element_get_pad_template_list(element); item; item = item->next)
    if (GST_PAD_TEMPLATE_DIRECTION(item->data) == direction && GST_PAD_TEMPLATE_PRESENCE(item->data) == presence) return TRUE;
  return FALSE;
}

gboolean fp_is_full(GstElement *element, GstPadDirection direction) {
  return !has_free_pad(element, direction) && !has_template(element, direction, GST_PAD_REQUEST) && !has_template(element, direction, GST_PAD_SOMETIMES);
}

char *fp_pad_names(GstElement *element, GstPadDirection direction) {
  GString *names = g_string_new("");
  for (GList *item = gst_element_get_pad_template_list(element); item; item = item->next)
    if (GST_PAD_TEMPLATE_DIRECTION(item->data) == direction)
      g_string_append_printf(names, "%s%s", names->len ? "," : "", GST_PAD_TEMPLATE_NAME_TEMPLATE(item->data));
  return g_string_free(names, FALSE);
}

static gboolean is_video(GstPad *pad, gboolean if_unknown) {
  GstCaps *caps = gst_pad_get_current_caps(pad);
  if (!caps) caps = gst_pad_query_caps(pad, NULL);
  gboolean video = if_unknown;
  if (gst_caps_get_size(caps) > 0) {
    const GstStructure *first = gst_caps_get_structure(caps, 0);
    const char *name = gst_structure_get_name(first), *media = gst_structure_get_string(first, "media");
    video = media ? g_str_equal(media, "video") : g_str_has_prefix(name, "video/") || g_str_has_prefix(name, "image/");
  }
  gst_caps_unref(caps);
  return video;
}

// What a new link to an element may carry, whatever its other links do.
static GstCaps *next_takes(GstElement *to) {
  if (!has_template(to, GST_PAD_SINK, GST_PAD_REQUEST)) return pad_caps(to, GST_PAD_SINK);
  return template_caps(gst_element_factory_get_static_pad_templates(gst_element_get_factory(to)), GST_PAD_SINK);
}

static int compare_name(gconstpointer pad, gconstpointer name) { return strcmp(GST_PAD_NAME(pad), name); }

static gboolean has_input(GstElement *element, const char *name) {
  GstPadTemplate *template = gst_element_get_pad_template(element, name);
  return template && GST_PAD_TEMPLATE_DIRECTION(template) == GST_PAD_SINK;
}

// Behind a relay the caps are ANY, and a muxer would then be linked by its audio pad.
static const char *video_pad(GstPad *src, GstElement *to, gboolean alone) {
  if (!src || !is_video(src, alone)) return NULL;
  if (has_input(to, "video") && !g_list_find_custom(to->sinkpads, "video", compare_name)) return "video";
  return has_input(to, "video_%u") ? "video_%u" : NULL;
}

// A link that waits for a pad. Either name may be NULL.
typedef struct {
  GstElement *to;
  char *from_pad, *to_pad;
  gboolean alone;
  // taken is the pad that it leaves by, which a demuxer may remove and make again.
  GWeakRef taken;
  gboolean made;
  GMutex lock;
} LateLink;

static void link_new_pad(GstElement *from, GstPad *pad, LateLink *link) {
  if (!GST_PAD_IS_SRC(pad) || gst_pad_is_linked(pad) || (link->from_pad && !g_str_equal(link->from_pad, GST_PAD_NAME(pad)))) return;
  g_mutex_lock(&link->lock);
  GstPad *earlier = g_weak_ref_get(&link->taken);
  // An element that takes anything would take the audio, if that came first.
  GstCaps *takes = next_takes(link->to);
  gboolean wanted = link->from_pad || !link->alone || !gst_caps_is_any(takes) || is_video(pad, TRUE);
  if (wanted && !(earlier && gst_pad_is_linked(earlier)) && gst_element_link_pads(from, GST_PAD_NAME(pad), link->to, link->to_pad)) {
    g_weak_ref_set(&link->taken, pad);
    link->made = TRUE;
  }
  g_mutex_unlock(&link->lock);
  gst_caps_unref(takes);
  if (earlier) gst_object_unref(earlier);
}

static void check_linked(GstElement *from, LateLink *link) {
  g_mutex_lock(&link->lock);
  gboolean made = link->made;
  g_mutex_unlock(&link->lock);
  if (made) return;
  if (link->from_pad)
    GST_ELEMENT_ERROR(from, STREAM, FAILED, ("it has no stream %s that the next stage takes", link->from_pad), (NULL));
  else
    GST_ELEMENT_ERROR(from, STREAM, FAILED, ("none of its streams is one that the next stage takes"), (NULL));
}

static void free_late_link(gpointer data, GClosure *unused) {
  LateLink *link = data;
  g_weak_ref_clear(&link->taken);
  g_mutex_clear(&link->lock);
  g_free(link->from_pad);
  g_free(link->to_pad);
  g_free(link);
}

gboolean fp_link(GstElement *from, const char *from_pad, GstElement *to, const char *to_pad, gboolean alone) {
  from_pad = *from_pad ? from_pad : NULL, to_pad = *to_pad ? to_pad : NULL;
  gboolean may_wait = has_template(from, GST_PAD_SRC, GST_PAD_SOMETIMES), has_pad = has_free_pad(from, GST_PAD_SRC);
  if (from_pad || has_pad || !may_wait) {
    GstPad *only = from->numsrcpads == 1 ? from->srcpads->data : NULL;
    if (gst_element_link_pads(from, from_pad, to, to_pad ? to_pad : video_pad(only, to, alone))) return TRUE;
    if (!may_wait || !from_pad || g_list_find_custom(from->srcpads, from_pad, compare_name)) return FALSE;
  }
  GstCaps *gives = template_caps(gst_element_factory_get_static_pad_templates(gst_element_get_factory(from)), GST_PAD_SRC), *takes = next_takes(to);
  gboolean may_fit = gst_caps_can_intersect(gives, takes);
  gst_caps_unref(gives);
  gst_caps_unref(takes);
  LateLink *link = g_new0(LateLink, 1);
  link->to = to, link->from_pad = g_strdup(from_pad), link->to_pad = g_strdup(to_pad), link->alone = alone;
  g_signal_connect_data(from, "pad-added", G_CALLBACK(link_new_pad), link, free_late_link, 0);
  g_signal_connect(from, "no-more-pads", G_CALLBACK(check_linked), link);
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
