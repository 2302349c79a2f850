#ifndef FRAMEPIPE_MEDIA_H
#define FRAMEPIPE_MEDIA_H

#include <gst/gst.h>
#include <gst/video/video.h>
#include <stdint.h>

void fp_buffer_init(void);
GstBuffer *fp_buffer_wrap(uintptr_t picture, gsize size);
// Returns the handle that the buffer was made with, or 0 if its memory is not ours.
uintptr_t fp_buffer_picture(GstBuffer *buffer);
void fp_buffer_inherit(GstBuffer *to, GstBuffer *from);

// A structure's strings must be UTF-8 and a file's name need not be, so a path is stored as GBytes.
typedef struct {
  const char *data;
  gsize size;
} Path;

typedef struct {
  gboolean found, clipped, requested;
  Path source, name;
  // captured is nanoseconds since 1970, or 0 where the input is not live.
  gint64 index, clip, captured;
  guint64 time, requested_time;
} Identity;
void fp_buffer_set_identity(GstBuffer *buffer, Identity identity);
Identity fp_buffer_identity(GstBuffer *buffer);

#endif
