#include <png.h>
#include <stdio.h>
#include <stdlib.h>

#include "_cgo_export.h"

struct Decoder {
  png_structp png;
  png_infop info;
  char message[200];
};

static void fail(png_structp png, png_const_charp message) {
  Decoder *d = png_get_error_ptr(png);
  snprintf(d->message, sizeof d->message, "%s", message);
  png_longjmp(png, 1);
}

static void ignore(png_structp png, png_const_charp message) {}

// The jump starts only once Go has returned.
static void fetch(png_structp png, png_bytep to, size_t size) {
  if (!fpPNGRead((uintptr_t)png_get_io_ptr(png), to, size)) png_error(png, "reading failed");
}

Decoder *fp_png_create(uintptr_t source) {
  Decoder *d = calloc(1, sizeof *d);
  if (!d) return NULL;
  d->png = png_create_read_struct(PNG_LIBPNG_VER_STRING, d, fail, ignore);
  if (!(d->info = png_create_info_struct(d->png))) {
    fp_png_destroy(d);
    return NULL;
  }
  png_set_read_fn(d->png, (void *)source, fetch);
  return d;
}

void fp_png_destroy(Decoder *d) {
  png_destroy_read_struct(&d->png, &d->info, NULL);
  free(d);
}

const char *fp_png_begin(Decoder *d, int gray, Layout *layout) {
  if (setjmp(png_jmpbuf(d->png))) return d->message;
  // Text can be of any size, and is of no use here.
  png_set_keep_unknown_chunks(d->png, PNG_HANDLE_CHUNK_NEVER, (png_const_bytep) "tEXt\0zTXt\0iTXt", 3);
  png_read_info(d->png, d->info);
  int color = png_get_color_type(d->png, d->info) & PNG_COLOR_MASK_COLOR;
  png_set_expand(d->png);
  if (gray) png_set_swap(d->png);
  else png_set_scale_16(d->png);
  if (gray && color) png_set_rgb_to_gray_fixed(d->png, PNG_ERROR_ACTION_NONE, -1, -1);
  if (!gray && !color) png_set_gray_to_rgb(d->png);
  layout->passes = png_set_interlace_handling(d->png);
  png_read_update_info(d->png, d->info);
  layout->row_bytes = png_get_rowbytes(d->png, d->info);
  return NULL;
}

const char *fp_png_rows(Decoder *d, uint8_t *to, long stride, int rows) {
  if (setjmp(png_jmpbuf(d->png))) return d->message;
  for (int y = 0; y < rows; y++) png_read_row(d->png, to + y * stride, NULL);
  return NULL;
}

const char *fp_png_end(Decoder *d) {
  if (setjmp(png_jmpbuf(d->png))) return d->message;
  png_read_end(d->png, d->info);
  return NULL;
}

unsigned fp_png_exif(Decoder *d, uint8_t **exif) {
  png_uint_32 size = 0;
  png_get_eXIf_1(d->png, d->info, &size, exif);
  return size;
}
