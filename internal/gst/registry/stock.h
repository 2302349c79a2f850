// Looks at installed elements. A warning that GLib raises meanwhile is not printed,
// and counts as a refusal.
#ifndef FRAMEPIPE_STOCK_H
#define FRAMEPIPE_STOCK_H

#include <gst/gst.h>

typedef enum {
  STOCK_OTHER,
  STOCK_BOOL,
  STOCK_STRING,
  STOCK_INTEGER,
  STOCK_FLOAT,
  STOCK_DOUBLE,
  STOCK_ENUM,
  STOCK_FLAGS,
  STOCK_FRACTION,
  STOCK_CAPS,
  STOCK_STRUCTURE,
  STOCK_ARRAY,
} StockType;

// The strings are the caller's to free, and any may be NULL.
typedef struct {
  StockType type;
  gchar *min, *max, *initial;
} StockProperty;

// Returns an instance that the caller owns, or NULL. Its class is kept for good.
GstElement *fp_stock_make(const char *factory);
StockProperty fp_stock_property(GstElement *element, GParamSpec *spec);
// Reads text as gst_util_set_object_arg does. Returns it as GStreamer writes it, or NULL.
gchar *fp_stock_read(GParamSpec *spec, const char *text);
// Reports whether a new instance takes the value without complaint.
gboolean fp_stock_try(const char *factory, GParamSpec *spec, const char *text);

static inline GObjectClass *fp_stock_class(GstElement *element) { return G_OBJECT_GET_CLASS(element); }
static inline GEnumClass *fp_stock_enum(GParamSpec *spec) { return G_PARAM_SPEC_ENUM(spec)->enum_class; }
static inline GFlagsClass *fp_stock_flags(GParamSpec *spec) { return G_PARAM_SPEC_FLAGS(spec)->flags_class; }
static inline const char *fp_stock_type_name(GParamSpec *spec) { return g_type_name(spec->value_type); }

#endif
