#include <png.h>

#include "_cgo_export.h"

// Each jump starts only once Go has returned.
static void fail(png_structp png, png_const_charp message) {
  fpPNGFail((uintptr_t)png_get_error_ptr(png), (char *)message);
  png_longjmp(png, 1);
}

static void ignore(png_structp png, png_const_charp message) {}

static void fetch(png_structp png, png_bytep to, size_t size) {
  if (!fpPNGRead((uintptr_t)png_get_io_ptr(png), to, size)) png_longjmp(png, 1);
}

static void decode(png_structp png, png_infop info, uintptr_t job, bool gray, uint8_t *to, long stride, size_t row_bytes) {
  png_set_read_fn(png, (void *)job, fetch);
  // Text can be of any size, and is of no use here.
  png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, (png_const_bytep) "tEXt\0zTXt\0iTXt", 3);
  png_read_info(png, info);
  int color = png_get_color_type(png, info) & PNG_COLOR_MASK_COLOR;
  png_set_expand(png);
  if (gray) png_set_swap(png);
  else png_set_scale_16(png);
  if (gray && color) png_set_rgb_to_gray_fixed(png, PNG_ERROR_ACTION_NONE, -1, -1);
  if (!gray && !color) png_set_gray_to_rgb(png);
  long height = png_get_image_height(png, info), rows = height * png_set_interlace_handling(png);
  png_read_update_info(png, info);
  if (png_get_rowbytes(png, info) != row_bytes) png_error(png, "its transparency chunk is not valid");
  for (long row = 0; row < rows; row++) {
    png_read_row(png, to + row % height * stride, NULL);
    if (!fpPNGProgress(job, (row + 1.0) / rows)) return;
  }
  png_read_end(png, info);
  png_uint_32 size;
  png_bytep exif;
  if (png_get_eXIf_1(png, info, &size, &exif)) fpPNGExif(job, exif, size);
}

bool fp_png_decode(uintptr_t job, bool gray, uint8_t *to, long stride, size_t row_bytes) {
  png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, (void *)job, fail, ignore);
  png_infop info = png_create_info_struct(png);
  const bool started = info != NULL;
  if (started) {
    if (!setjmp(png_jmpbuf(png))) decode(png, info, job, gray, to, stride, row_bytes);
  }
  png_destroy_read_struct(&png, &info, NULL);
  return started;
}
