#include "media.h"

// A meta's tags say what it depends on. Only its size and orientation can outlast a conversion.
static gboolean still_holds(GType api, gboolean moved) {
  // Before GStreamer 1.24, overlays have no tags.
  if (moved && api == GST_VIDEO_OVERLAY_COMPOSITION_META_API_TYPE) return FALSE;
  for (const gchar *const *tag = gst_meta_api_type_get_tags(api); tag && *tag; tag++) {
    gboolean geometric = g_str_equal(*tag, GST_META_TAG_VIDEO_SIZE_STR) || g_str_equal(*tag, GST_META_TAG_VIDEO_ORIENTATION_STR);
    if (geometric ? moved : !g_str_equal(*tag, GST_META_TAG_VIDEO_STR)) return FALSE;
  }
  return TRUE;
}

gboolean fp_buffer_inherit(GstBuffer *to, GstBuffer *from, gboolean moved) {
  gst_buffer_copy_into(to, from, GST_BUFFER_COPY_TIMESTAMPS, 0, -1);
  if (GST_BUFFER_IS_DISCONT(from)) GST_BUFFER_FLAG_SET(to, GST_BUFFER_FLAG_DISCONT);
  GstMetaTransformCopy whole = {FALSE, 0, (gsize)-1};
  gboolean has_regions = FALSE;
  gpointer state = NULL;
  for (GstMeta *meta; (meta = gst_buffer_iterate_meta(from, &state));) {
    const GstMetaInfo *info = meta->info;
    if (info->api == GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE)
      has_regions = TRUE;
    else if (info->transform_func && still_holds(info->api, moved))
      info->transform_func(to, meta, from, _gst_meta_transform_copy, &whole);
  }
  return has_regions;
}

RegionCursor fp_next_region(GstBuffer *buffer, gpointer state) {
  GstMeta *meta = gst_buffer_iterate_meta_filtered(buffer, &state, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE);
  return (RegionCursor){(GstVideoRegionOfInterestMeta *)meta, state};
}

void fp_copy_region(GstBuffer *to, const GstVideoRegionOfInterestMeta *region, guint x, guint y, guint width, guint height) {
  GstVideoRegionOfInterestMeta *copy = gst_buffer_add_video_region_of_interest_meta_id(to, region->roi_type, x, y, width, height);
  copy->id = region->id;
  copy->parent_id = region->parent_id;
  for (GList *param = region->params; param; param = param->next)
    gst_video_region_of_interest_meta_add_param(copy, gst_structure_copy(param->data));
}
