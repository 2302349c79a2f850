#include "_cgo_export.h"

// Caps are known only with the first frame, so create sets them and negotiate does nothing.
static gboolean source_always(GstBaseSrc *source) { return TRUE; }

// Frames bring their own memory, so a pool from downstream is not set up.
static gboolean source_decide_allocation(GstBaseSrc *source, GstQuery *query) {
  while (gst_query_get_n_allocation_pools(query) > 0) gst_query_remove_nth_allocation_pool(query, 0);
  return TRUE;
}

static GstFlowReturn source_create(GstBaseSrc *source, guint64 offset, guint size, GstBuffer **buffer) {
  return fpSourceCreate(source, buffer);
}

static gboolean source_query(GstBaseSrc *source, GstQuery *query) {
  return fpSourceQuery(source, query) || PARENT(GST_BASE_SRC_CLASS, source)->query(source, query);
}

void fp_source_class_init(GstBaseSrcClass *klass) {
  // The base class's start is not used, since it follows an error with one of its own.
  GST_ELEMENT_CLASS(klass)->change_state = fp_change_state;
  klass->negotiate = source_always;
  klass->is_seekable = fpSourceIsSeekable;
  klass->decide_allocation = source_decide_allocation;
  klass->unlock = fpSourceUnlock;
  klass->unlock_stop = fpSourceUnlockStop;
  klass->do_seek = fpSourceSeek;
  klass->create = source_create;
  klass->query = source_query;
}

// The event goes out before the next buffer. gst_element_send_event would take the
// state lock, which a streaming thread must not.
void fp_source_queue_event(GstBaseSrc *source, GstEvent *event) {
  GST_ELEMENT_GET_CLASS(source)->send_event(GST_ELEMENT(source), event);
}

void fp_source_restart_segment(GstBaseSrc *source) {
  GST_OBJECT_LOCK(source);
  gst_segment_init(&source->segment, GST_FORMAT_TIME);
  GST_OBJECT_UNLOCK(source);
}
