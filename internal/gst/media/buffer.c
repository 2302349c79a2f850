#include "_cgo_export.h"

#define IDENTITY_META "FramepipeIdentity"

// Read-only memory that stands for a picture of ours. Our elements take the
// picture itself; any other element maps it and gets GStreamer's default layout.
typedef struct {
  GstMemory memory;
  uintptr_t picture;
} PictureMemory;

static GstAllocator *allocator;

static gpointer picture_map(GstMemory *memory, gsize size, GstMapFlags flags) {
  return fpPictureMap(((PictureMemory *)memory)->picture);
}

static void picture_unmap(GstMemory *memory) {}

static GstMemory *picture_share(GstMemory *memory, gssize offset, gssize size) {
  gpointer data = picture_map(memory, memory->maxsize, GST_MAP_READ);
  if (!data) return NULL;
  return gst_memory_new_wrapped(GST_MEMORY_FLAG_READONLY, data, memory->maxsize, memory->offset + offset,
                                size < 0 ? memory->size - offset : (gsize)size, gst_memory_ref(memory),
                                (GDestroyNotify)gst_mini_object_unref);
}

static void picture_free(GstAllocator *self, GstMemory *memory) {
  fpPictureFree(((PictureMemory *)memory)->picture);
  g_free(memory);
}

static void allocator_class_init(gpointer klass, gpointer data) { GST_ALLOCATOR_CLASS(klass)->free = picture_free; }

void fp_buffer_init(void) {
  GType type = g_type_register_static_simple(GST_TYPE_ALLOCATOR, "FramepipeAllocator", sizeof(GstAllocatorClass),
                                             allocator_class_init, sizeof(GstAllocator), NULL, 0);
  allocator = gst_object_ref_sink(g_object_new(type, NULL));
  allocator->mem_type = "FramepipePicture";
  allocator->mem_map = picture_map;
  allocator->mem_unmap = picture_unmap;
  allocator->mem_share = picture_share;
  GST_OBJECT_FLAG_SET(allocator, GST_ALLOCATOR_FLAG_CUSTOM_ALLOC | GST_OBJECT_FLAG_MAY_BE_LEAKED);

  // Without tags, stock elements copy the meta through any transformation.
  static const gchar *no_tags[] = {NULL};
  gst_meta_register_custom(IDENTITY_META, no_tags, NULL, NULL, NULL);
}

GstBuffer *fp_buffer_wrap(uintptr_t picture, gsize size) {
  PictureMemory *memory = g_new(PictureMemory, 1);
  gst_memory_init(&memory->memory, GST_MEMORY_FLAG_READONLY, allocator, NULL, size, 0, 0, size);
  memory->picture = picture;
  GstBuffer *buffer = gst_buffer_new();
  gst_buffer_append_memory(buffer, &memory->memory);
  return buffer;
}

uintptr_t fp_buffer_picture(GstBuffer *buffer) {
  if (gst_buffer_n_memory(buffer) != 1) return 0;
  GstMemory *memory = gst_buffer_peek_memory(buffer, 0);
  return memory->allocator == allocator && memory->size == memory->maxsize ? ((PictureMemory *)memory)->picture : 0;
}

static void set_path(GstStructure *fields, const char *field, Path path) {
  GBytes *bytes = g_bytes_new(path.data, path.size);
  gst_structure_set(fields, field, G_TYPE_BYTES, bytes, NULL);
  g_bytes_unref(bytes);
}

static Path get_path(const GstStructure *fields, const char *field) {
  Path path = {0};
  if (gst_structure_has_field_typed(fields, field, G_TYPE_BYTES))
    path.data = g_bytes_get_data(g_value_get_boxed(gst_structure_get_value(fields, field)), &path.size);
  return path;
}

void fp_buffer_set_identity(GstBuffer *buffer, Identity identity) {
  GstCustomMeta *meta = gst_buffer_get_custom_meta(buffer, IDENTITY_META);
  GstStructure *fields = gst_custom_meta_get_structure(meta ? meta : gst_buffer_add_custom_meta(buffer, IDENTITY_META));
  set_path(fields, "source", identity.source);
  set_path(fields, "name", identity.name);
  gst_structure_set(fields, "index", G_TYPE_INT64, identity.index, "time", G_TYPE_UINT64, identity.time, "clip", G_TYPE_INT64,
                    identity.clip, "clipped", G_TYPE_BOOLEAN, identity.clipped, NULL);
  if (identity.captured) gst_structure_set(fields, "captured", G_TYPE_INT64, identity.captured, NULL);
  if (identity.requested) gst_structure_set(fields, "requested-time", G_TYPE_UINT64, identity.requested_time, NULL);
  if (identity.measured)
    gst_structure_set(fields, "brightness", G_TYPE_DOUBLE, identity.brightness, "sharpness", G_TYPE_DOUBLE, identity.sharpness, "change",
                      G_TYPE_DOUBLE, identity.change, "shot", G_TYPE_INT64, identity.shot, NULL);
}

Identity fp_buffer_identity(GstBuffer *buffer) {
  GstCustomMeta *meta = gst_buffer_get_custom_meta(buffer, IDENTITY_META);
  if (!meta) return (Identity){.found = FALSE};
  const GstStructure *fields = gst_custom_meta_get_structure(meta);
  Identity identity = {.found = TRUE, .source = get_path(fields, "source"), .name = get_path(fields, "name")};
  gst_structure_get_int64(fields, "index", &identity.index);
  gst_structure_get_int64(fields, "clip", &identity.clip);
  gst_structure_get_boolean(fields, "clipped", &identity.clipped);
  gst_structure_get_int64(fields, "captured", &identity.captured);
  gst_structure_get_uint64(fields, "time", &identity.time);
  identity.requested = gst_structure_get_uint64(fields, "requested-time", &identity.requested_time);
  identity.measured = gst_structure_get(fields, "shot", G_TYPE_INT64, &identity.shot, "brightness", G_TYPE_DOUBLE, &identity.brightness,
                                        "sharpness", G_TYPE_DOUBLE, &identity.sharpness, "change", G_TYPE_DOUBLE, &identity.change, NULL);
  return identity;
}

void fp_buffer_set_mapping(GstBuffer *buffer, gconstpointer mapping, gsize size) {
  GstCustomMeta *meta = gst_buffer_get_custom_meta(buffer, IDENTITY_META);
  if (meta) set_path(gst_custom_meta_get_structure(meta), "mapping", (Path){mapping, size});
}

gconstpointer fp_buffer_mapping(GstBuffer *buffer, gsize size) {
  GstCustomMeta *meta = gst_buffer_get_custom_meta(buffer, IDENTITY_META);
  Path bytes = meta ? get_path(gst_custom_meta_get_structure(meta), "mapping") : (Path){0};
  return bytes.size == size ? bytes.data : NULL;
}
