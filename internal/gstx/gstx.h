// What Go cannot reach through go-gst without its finalizers: vfuncs, memory and macros.
#ifndef FRAMEPIPE_GSTX_H
#define FRAMEPIPE_GSTX_H

#include <gst/base/base.h>
#include <gst/gst.h>
#include <gst/video/video.h>
#include <stdint.h>
#include <stdlib.h>

#define PARENT(cast, object) cast(g_type_class_peek_parent(G_OBJECT_GET_CLASS(object)))

// glue.c and sink.c: each of these points a class's or an element's vfuncs at Go.
void fp_source_class_init(GstBaseSrcClass *klass);
void fp_sink_class_init(GstBaseSinkClass *klass);
void fp_filter_class_init(GstElementClass *klass);
void fp_filter_pads_init(GstPad *sink, GstPad *src);

// glue.c: messages and queries.
#define BACKEND_MESSAGE "framepipe-backend"
#define DECODING_MESSAGE "framepipe-decoding"
#define URI_QUERY_NAME "framepipe-name"
void fp_post(GstElement *element, GstMessageType type, const char *text);
void fp_post_backend(GstElement *element, const char *backend, const char *reason);
void fp_post_decoding(GstElement *element, gint64 packets, const char *unplanned, gboolean jpeg, gboolean empty);
void fp_source_queue_event(GstBaseSrc *source, GstEvent *event);
void fp_answer_uri(GstQuery *query, const char *path, const char *name);
GstQuery *fp_ask_uri(GstPad *sink);
gboolean fp_accept_any_stride(GstQuery *allocation);
static inline gboolean fp_pad_is_flushing(GstPad *pad) { return GST_PAD_IS_FLUSHING(pad); }
static inline gboolean fp_event_is_serialized(GstEvent *event) { return GST_EVENT_IS_SERIALIZED(event); }

// caps.c
GstCaps *fp_proxy_caps(GstPad *other, GstCaps *own, char **fields, GstCaps *filter);
gboolean fp_feeds_jpeg_encoder(GstPad *src);
void fp_caps_set_string(GstCaps *caps, const char *field, const char *value);

// neighbours.c. These two are keys of an element's data.
#define KEEPS_ONE_SHAPE "framepipe-keeps-one-shape"
#define TURNS "framepipe-turns"
typedef struct {
  gboolean fixed, fitting, flexible;
} Consumers;
Consumers fp_consumers(GstPad *src);
gboolean fp_follows_turner(GstPad *sink);

// buffer.c
void fp_buffer_init(void);
GstBuffer *fp_buffer_wrap(uintptr_t picture, gsize size);
// Returns the handle that the buffer was made with, or 0 if its memory is not ours.
uintptr_t fp_buffer_picture(GstBuffer *buffer);
void fp_buffer_inherit(GstBuffer *to, GstBuffer *from);

// A structure's strings must be UTF-8, and a file's name need not be: it goes as GBytes.
typedef struct {
  const char *data;
  gsize size;
} Path;
void fp_set_path(GstStructure *fields, const char *field, const char *path);
Path fp_get_path(const GstStructure *fields, const char *field);

typedef struct {
  gboolean found, clipped, requested;
  Path source, name;
  // captured is nanoseconds since 1970, or 0 where the input is not live.
  gint64 index, clip, captured;
  guint64 time, requested_time;
} Identity;
// The identity's own source and name are not read.
void fp_buffer_set_identity(GstBuffer *buffer, const char *source, const char *name, Identity identity);
Identity fp_buffer_identity(GstBuffer *buffer);

#endif
