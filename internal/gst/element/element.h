// What Go cannot reach through go-gst without its finalizers: vfuncs, variadic functions and macros.
#ifndef FRAMEPIPE_ELEMENT_H
#define FRAMEPIPE_ELEMENT_H

#include <gst/base/base.h>
#include <gst/gst.h>
#include <gst/video/video.h>
#include <stdlib.h>

#define PARENT(cast, object) cast(g_type_class_peek_parent(G_OBJECT_GET_CLASS(object)))

// Each of these points a class's or an element's vfuncs at Go.
void fp_source_class_init(GstBaseSrcClass *klass);
void fp_sink_class_init(GstBaseSinkClass *klass);
void fp_filter_class_init(GstElementClass *klass);
void fp_filter_pads_init(GstPad *sink, GstPad *src);
// Starts an element on its way to PAUSED, and stops it on its way back.
GstStateChangeReturn fp_change_state(GstElement *element, GstStateChange change);

// Messages and queries.
#define BACKEND_MESSAGE "framepipe-backend"
#define DECODING_MESSAGE "framepipe-decoding"
#define DROPPED_MESSAGE "framepipe-dropped"
#define URI_QUERY_NAME "framepipe-name"
void fp_post(GstElement *element, GstMessageType type, const char *text);
void fp_post_backend(GstElement *element, const char *backend, const char *reason);
void fp_post_decoding(GstElement *element, gint64 packets, const char *unplanned, gboolean jpeg, gboolean empty);
void fp_post_dropped(GstElement *element, const char *cause, gint64 frames);
void fp_source_queue_event(GstBaseSrc *source, GstEvent *event);
void fp_source_restart_segment(GstBaseSrc *source);
void fp_answer_uri(GstQuery *query, const char *uri, const char *name);
GstCaps *fp_proxy_caps(GstPad *other, GstCaps *own, char **fields, GstCaps *filter);
gboolean fp_accept_any_stride(GstQuery *allocation);
static inline gboolean fp_is_ours(gpointer object) { return g_str_has_prefix(G_OBJECT_TYPE_NAME(object), "Framepipe"); }
static inline gboolean fp_pad_is_flushing(GstPad *pad) { return GST_PAD_IS_FLUSHING(pad); }
static inline gboolean fp_event_is_serialized(GstEvent *event) { return GST_EVENT_IS_SERIALIZED(event); }

// What lies upstream and downstream. The two names are keys for g_object_set_data.
#define KEEPS_ONE_SHAPE "framepipe-keeps-one-shape"
#define SETS_ORIENTATION "framepipe-sets-orientation"
typedef struct {
  gboolean fixed, fitting, flexible, stored, jpeg, webp, video;
} Consumers;
Consumers fp_consumers(GstPad *src);
gboolean fp_orientation_is_set(GstPad *sink);
gboolean fp_may_have_moved(GstPad *sink);

#endif
