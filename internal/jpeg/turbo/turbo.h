#include <setjmp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <jpeglib.h>

typedef struct {
  int width, height, quality;
  // 1 for gray, 3 for YUV.
  int components;
  // Luma samples for each chroma sample.
  int across, down;
  long strides[3];
} Settings;

typedef struct {
  // The file, for the caller to free, if it did not fit the room that was given.
  void *overflow;
  unsigned long size;
  // Empty unless there was an error.
  char message[JMSG_LENGTH_MAX];
} Compressed;

typedef struct {
  struct jpeg_compress_struct jpeg;  // first, so that fail can cast it back
  struct jpeg_error_mgr errors;
  jmp_buf on_error;
} Compressor;

static void fail(j_common_ptr jpeg) { longjmp(((Compressor *)jpeg)->on_error, 1); }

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

static Compressed fp_turbo_compress(Settings settings, const uint8_t *y, const uint8_t *u, const uint8_t *v,
                                    uint8_t *room, unsigned long size) {
  Compressed result = {.size = size};
  Compressor c = {0};
  c.jpeg.err = jpeg_std_error(&c.errors);
  c.errors.error_exit = fail;
  uint8_t *output = room;
  if (setjmp(c.on_error)) {
    c.errors.format_message((j_common_ptr)&c.jpeg, result.message);
  } else {
    jpeg_create_compress(&c.jpeg);
    jpeg_mem_dest(&c.jpeg, &output, &result.size);
    configure(&c.jpeg, &settings);
    jpeg_start_compress(&c.jpeg, TRUE);
    write_planes(&c.jpeg, (const uint8_t *const[]){y, u, v}, settings.strides);
    jpeg_finish_compress(&c.jpeg);
    if (output != room) result.overflow = output;
  }
  jpeg_destroy_compress(&c.jpeg);
  return result;
}

#define TEXT(value) #value
#define EXPANDED_TEXT(value) TEXT(value)
static const char *fp_turbo_version(void) { return EXPANDED_TEXT(LIBJPEG_TURBO_VERSION); }
