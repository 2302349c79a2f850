#include "stock.h"

#include <string.h>

// GStreamer's parsers only log a warning for some bad text, such as the range [9,1], and
// carry on. So warnings are captured, but only those of the thread that is listening.
static __thread gboolean listening, warned;

static void on_log(const gchar *domain, GLogLevelFlags level, const gchar *text, gpointer data) {
  if (listening && (level & (G_LOG_LEVEL_WARNING | G_LOG_LEVEL_CRITICAL)))
    warned = TRUE;
  else
    g_log_default_handler(domain, level, text, data);
}

// Under G_DEBUG=fatal-warnings, such text is still only a mistake in the config.
static gboolean is_fatal(const gchar *domain, GLogLevelFlags level, const gchar *text, gpointer data) { return !listening; }

static void start_listening(void) {
  static gsize installed;
  if (g_once_init_enter(&installed)) {
    g_log_set_default_handler(on_log, NULL);
    g_test_log_set_fatal_handler(is_fatal, NULL);
    g_once_init_leave(&installed, 1);
  }
  listening = TRUE, warned = FALSE;
}

static gboolean stayed_quiet(void) {
  listening = FALSE;
  return !warned;
}

GstElement *fp_stock_make(const char *factory) {
  start_listening();
  GstElement *element = gst_element_factory_make(factory, NULL);
  stayed_quiet();
  if (!element) return NULL;
  g_type_class_ref(G_OBJECT_TYPE(element));
  return gst_object_ref_sink(element);
}

GObject *fp_stock_child(GstElement *element, const char *path) {
  gchar **names = g_strsplit(path, "::", -1);
  start_listening();
  GstPad *requested = names[0] && GST_IS_CHILD_PROXY(element) ? gst_element_request_pad_simple(element, names[0]) : NULL;
  if (requested) gst_object_unref(requested);
  GObject *child = g_object_ref(G_OBJECT(element));
  for (gchar **name = names; child && *name; name++) {
    GObject *parent = child;
    child = GST_IS_CHILD_PROXY(parent) ? gst_child_proxy_get_child_by_name(GST_CHILD_PROXY(parent), *name) : NULL;
    g_object_unref(parent);
  }
  stayed_quiet();
  g_strfreev(names);
  if (child) g_type_class_ref(G_OBJECT_TYPE(child));
  return child;
}

static gchar *real(gdouble number) { return g_ascii_dtostr(g_malloc(G_ASCII_DTOSTR_BUF_SIZE), G_ASCII_DTOSTR_BUF_SIZE, number); }
static gchar *whole(long long number) { return g_strdup_printf("%lld", number); }
static gchar *natural(unsigned long long number) { return g_strdup_printf("%llu", number); }

#define BOUNDS(write, spec) ((Bounds){write((spec)->minimum), write((spec)->maximum)})

Bounds fp_stock_bounds(GParamSpec *spec) {
  if (G_IS_PARAM_SPEC_INT(spec)) return BOUNDS(whole, G_PARAM_SPEC_INT(spec));
  if (G_IS_PARAM_SPEC_LONG(spec)) return BOUNDS(whole, G_PARAM_SPEC_LONG(spec));
  if (G_IS_PARAM_SPEC_INT64(spec)) return BOUNDS(whole, G_PARAM_SPEC_INT64(spec));
  if (G_IS_PARAM_SPEC_UCHAR(spec)) return BOUNDS(natural, G_PARAM_SPEC_UCHAR(spec));
  if (G_IS_PARAM_SPEC_UINT(spec)) return BOUNDS(natural, G_PARAM_SPEC_UINT(spec));
  if (G_IS_PARAM_SPEC_ULONG(spec)) return BOUNDS(natural, G_PARAM_SPEC_ULONG(spec));
  if (G_IS_PARAM_SPEC_UINT64(spec)) return BOUNDS(natural, G_PARAM_SPEC_UINT64(spec));
  if (G_IS_PARAM_SPEC_FLOAT(spec)) return BOUNDS(real, G_PARAM_SPEC_FLOAT(spec));
  if (G_IS_PARAM_SPEC_DOUBLE(spec)) return BOUNDS(real, G_PARAM_SPEC_DOUBLE(spec));
  if (!GST_IS_PARAM_SPEC_FRACTION(spec)) return (Bounds){0};
  GstParamSpecFraction *f = GST_PARAM_SPEC_FRACTION(spec);
  return (Bounds){g_strdup_printf("%d/%d", f->min_num, f->min_den), g_strdup_printf("%d/%d", f->max_num, f->max_den)};
}

static gchar *text_of(const GValue *value) {
  if (G_VALUE_HOLDS_STRING(value)) return g_value_dup_string(value);
  if (G_VALUE_HOLDS_ENUM(value)) return g_strdup_printf("%d", g_value_get_enum(value));
  if (G_VALUE_HOLDS_FLAGS(value)) return g_strdup_printf("%u", g_value_get_flags(value));
  if (G_VALUE_HOLDS_BOXED(value) && !g_value_get_boxed(value)) return NULL;
  if (GST_VALUE_HOLDS_CAPS(value)) return gst_caps_to_string(gst_value_get_caps(value));
  if (GST_VALUE_HOLDS_STRUCTURE(value)) return gst_structure_to_string(gst_value_get_structure(value));
  return gst_value_serialize(value);
}

gchar *fp_stock_default(gpointer instance, GParamSpec *spec) {
  GValue value = G_VALUE_INIT;
  g_value_init(&value, spec->value_type);
  start_listening();
  if (spec->flags & G_PARAM_READABLE)
    g_object_get_property(instance, spec->name, &value);
  else
    g_param_value_set_default(spec, &value);
  gchar *text = text_of(&value);
  stayed_quiet();
  g_value_unset(&value);
  return text;
}

// The order of fields means nothing, so equal caps should get equal text.
static void sort_fields(GstStructure *fields) {
  GList *names = NULL;
  for (gint i = 0; i < gst_structure_n_fields(fields); i++) names = g_list_prepend(names, g_strdup(gst_structure_nth_field_name(fields, i)));
  names = g_list_sort(names, (GCompareFunc)strcmp);
  for (GList *name = names; name; name = name->next) {
    GValue value = G_VALUE_INIT;
    gst_value_init_and_copy(&value, gst_structure_get_value(fields, name->data));
    gst_structure_remove_field(fields, name->data);
    gst_structure_take_value(fields, name->data, &value);
  }
  g_list_free_full(names, g_free);
}

gchar *fp_stock_read(GParamSpec *spec, const char *text) {
  GValue value = G_VALUE_INIT;
  g_value_init(&value, spec->value_type);
  start_listening();
  gchar *written = NULL;
  if (gst_value_deserialize_with_pspec(&value, text, spec) && !warned && !g_param_value_validate(spec, &value)) {
    const GstCaps *caps = GST_VALUE_HOLDS_CAPS(&value) ? gst_value_get_caps(&value) : NULL;
    for (guint i = 0; caps && gst_caps_is_writable(caps) && i < gst_caps_get_size(caps); i++) sort_fields(gst_caps_get_structure(caps, i));
    written = text_of(&value);
  }
  g_value_unset(&value);
  if (!stayed_quiet()) g_clear_pointer(&written, g_free);
  return written;
}

gboolean fp_stock_try(const char *factory, GParamSpec *spec, const char *text) {
  GstElement *element = gst_element_factory_make(factory, NULL);
  if (!element) return FALSE;
  start_listening();
  gst_util_set_object_arg(G_OBJECT(element), spec->name, text);
  gboolean quiet = stayed_quiet();
  gst_object_unref(gst_object_ref_sink(element));
  return quiet;
}
