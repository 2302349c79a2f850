// Looks at installed elements. A warning that GLib raises meanwhile is not printed,
// and counts as a refusal.
#ifndef FRAMEPIPE_STOCK_H
#define FRAMEPIPE_STOCK_H

#include <gst/gst.h>

// The caller frees the two strings, which are NULL unless the property is a number or a fraction.
typedef struct {
  gchar *min, *max;
} Bounds;

// Returns an instance that the caller owns, or NULL. Its class is kept for good.
GstElement *fp_stock_make(const char *factory);
// Returns the child at a path such as sink_1 or a::b, which the caller owns, or NULL. A pad is requested if need be.
GObject *fp_stock_child(GstElement *element, const char *path);
Bounds fp_stock_bounds(GParamSpec *spec);
// Returns the instance's value, or NULL. A subclass often departs from the declared default.
gchar *fp_stock_default(gpointer instance, GParamSpec *spec);
// Reads text as gst_util_set_object_arg does. Returns it as GStreamer writes it, or NULL.
gchar *fp_stock_read(GParamSpec *spec, const char *text);
// Reports whether a new instance takes the value without complaint.
gboolean fp_stock_try(const char *factory, GParamSpec *spec, const char *text);

static inline GObjectClass *fp_stock_class(GstElement *element) { return G_OBJECT_GET_CLASS(element); }
static inline GParamSpec *fp_stock_find(GObject *child, const char *name) { return g_object_class_find_property(G_OBJECT_GET_CLASS(child), name); }
static inline GEnumClass *fp_stock_enum(GParamSpec *spec) { return G_PARAM_SPEC_ENUM(spec)->enum_class; }
static inline GFlagsClass *fp_stock_flags(GParamSpec *spec) { return G_PARAM_SPEC_FLAGS(spec)->flags_class; }
// The name of a boxed type, such as GstCaps, or else of the fundamental type, such as GEnum.
static inline const char *fp_stock_kind(GParamSpec *spec) {
  return g_type_name(G_TYPE_IS_BOXED(spec->value_type) ? spec->value_type : G_TYPE_FUNDAMENTAL(spec->value_type));
}
static inline const char *fp_stock_type_name(GParamSpec *spec) { return g_type_name(spec->value_type); }

#endif
