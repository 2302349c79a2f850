#include "turbo.h"

#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <jpeglib.h>
#include <jerror.h>

struct Compressor {
  struct jpeg_compress_struct jpeg;  // first, so that callbacks can cast it back
  struct jpeg_error_mgr errors;
  struct jpeg_destination_mgr destination;
  jmp_buf on_error;
  char message[JMSG_LENGTH_MAX];
  uint8_t *output;
  size_t capacity;
};

static void fail(j_common_ptr jpeg) {
  Compressor *c = (Compressor *)jpeg;
  c->errors.format_message(jpeg, c->message);
  longjmp(c->on_error, 1);
}

static boolean grow_output(j_compress_ptr jpeg) {
  Compressor *c = (Compressor *)jpeg;
  size_t used = c->capacity, capacity = used ? 2 * used : 1 << 18;
  uint8_t *output = realloc(c->output, capacity);
  if (!output) ERREXIT1(jpeg, JERR_OUT_OF_MEMORY, 0);
  c->output = output, c->capacity = capacity;
  c->destination.next_output_byte = output + used, c->destination.free_in_buffer = capacity - used;
  return TRUE;
}

static void start_output(j_compress_ptr jpeg) {
  Compressor *c = (Compressor *)jpeg;
  c->destination.next_output_byte = c->output, c->destination.free_in_buffer = c->capacity;
  if (!c->capacity) grow_output(jpeg);
}

static void end_output(j_compress_ptr jpeg) { (void)jpeg; }

Compressor *fp_turbo_create(void) {
  Compressor *volatile c = calloc(1, sizeof *c);
  if (!c) return NULL;
  c->jpeg.err = jpeg_std_error(&c->errors);
  c->errors.error_exit = fail;
  if (setjmp(c->on_error)) {
    free(c);
    return NULL;
  }
  jpeg_create_compress(&c->jpeg);
  c->destination = (struct jpeg_destination_mgr){
      .init_destination = start_output, .empty_output_buffer = grow_output, .term_destination = end_output};
  c->jpeg.dest = &c->destination;
  return c;
}

static void configure(j_compress_ptr jpeg, const Settings *s) {
  jpeg->image_width = s->width, jpeg->image_height = s->height;
  jpeg->input_components = s->components;
  jpeg->in_color_space = s->components == 1 ? JCS_GRAYSCALE : JCS_YCbCr;
  jpeg_set_defaults(jpeg);
  jpeg_set_quality(jpeg, s->quality, TRUE);
  jpeg->comp_info[0].h_samp_factor = s->across, jpeg->comp_info[0].v_samp_factor = s->down;
  jpeg->raw_data_in = TRUE;
}

// libjpeg takes eight bytes from each of many rows in turn, which the processor does not foresee.
static void prefetch(const uint8_t *row, JDIMENSION width) {
  for (JDIMENSION x = 0; x < width; x += 64) __builtin_prefetch(row + x, 0, 2);
}

// libjpeg reads whole blocks. Rows are passed in place where they end on one;
// otherwise they are copied with their last sample repeated.
static void write_planes(j_compress_ptr jpeg, const uint8_t *const *planes, const long *strides) {
  JSAMPROW rows[3][2 * DCTSIZE];
  JSAMPARRAY image[3] = {rows[0], rows[1], rows[2]}, padded[3] = {NULL};
  for (JDIMENSION band = 0; jpeg->next_scanline < jpeg->image_height; band++) {
    for (int i = 0; i < jpeg->num_components; i++) {
      const jpeg_component_info *info = &jpeg->comp_info[i];
      JDIMENSION count = info->v_samp_factor * DCTSIZE, width = info->downsampled_width;
      JDIMENSION padding = info->width_in_blocks * DCTSIZE - width;
      if (padding && !padded[i]) padded[i] = jpeg->mem->alloc_sarray((j_common_ptr)jpeg, JPOOL_IMAGE, width + padding, count);
      for (JDIMENSION row = 0; row < count; row++) {
        JDIMENSION y = band * count + row < info->downsampled_height ? band * count + row : info->downsampled_height - 1;
        rows[i][row] = (JSAMPROW)planes[i] + y * strides[i];
        prefetch(rows[i][row], width);
        if (!padding) continue;
        memset(padded[i][row] + width, rows[i][row][width - 1], padding);
        rows[i][row] = memcpy(padded[i][row], rows[i][row], width);
      }
    }
    jpeg_write_raw_data(jpeg, image, jpeg->max_v_samp_factor * DCTSIZE);
  }
}

Compressed fp_turbo_compress(Compressor *c, Settings settings, const uint8_t *y, const uint8_t *u, const uint8_t *v) {
  if (setjmp(c->on_error)) {
    jpeg_abort_compress(&c->jpeg);
    return (Compressed){(const uint8_t *)c->message, 0};
  }
  configure(&c->jpeg, &settings);
  jpeg_start_compress(&c->jpeg, TRUE);
  write_planes(&c->jpeg, (const uint8_t *const[]){y, u, v}, settings.strides);
  jpeg_finish_compress(&c->jpeg);
  return (Compressed){c->output, c->capacity - c->destination.free_in_buffer};
}

void fp_turbo_destroy(Compressor *c) {
  jpeg_destroy_compress(&c->jpeg);
  free(c->output);
  free(c);
}

#define TEXT(value) #value
#define EXPANDED_TEXT(value) TEXT(value)
const char *fp_turbo_version(void) { return EXPANDED_TEXT(LIBJPEG_TURBO_VERSION); }
