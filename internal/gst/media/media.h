#ifndef FRAMEPIPE_MEDIA_H
#define FRAMEPIPE_MEDIA_H

#include <gst/gst.h>
#include <gst/video/video.h>
#include <stdint.h>

void fp_buffer_init(void);
GstBuffer *fp_buffer_wrap(uintptr_t picture, gsize size);
// Returns the handle that the buffer was made with, or 0 if its memory is not ours.
uintptr_t fp_buffer_picture(GstBuffer *buffer);

// Leaves out the regions of interest, and reports whether there are any.
gboolean fp_buffer_inherit(GstBuffer *to, GstBuffer *from, gboolean moved);
typedef struct {
  GstVideoRegionOfInterestMeta *region;
  gpointer state;
} RegionCursor;
// The state is NULL for the first region, and the region is NULL after the last.
RegionCursor fp_next_region(GstBuffer *buffer, gpointer state);
void fp_copy_region(GstBuffer *to, const GstVideoRegionOfInterestMeta *region, guint x, guint y, guint width, guint height);

// A structure's strings must be UTF-8 and a file's name need not be, so a path is stored as GBytes.
typedef struct {
  const char *data;
  gsize size;
} Path;

typedef struct {
  gboolean found, clipped, requested, measured;
  Path source, name;
  // captured is nanoseconds since 1970, or 0 where the input is not live.
  gint64 index, clip, captured, shot;
  guint64 time, requested_time;
  gdouble brightness, sharpness, change;
} Identity;
void fp_buffer_set_identity(GstBuffer *buffer, Identity identity);
Identity fp_buffer_identity(GstBuffer *buffer);

// A frame's mapping is kept with its identity, as bytes that only Go reads. A buffer without an identity has none.
void fp_buffer_set_mapping(GstBuffer *buffer, gconstpointer mapping, gsize size);
// Returns NULL unless the buffer has a mapping of that size.
gconstpointer fp_buffer_mapping(GstBuffer *buffer, gsize size);

#endif
